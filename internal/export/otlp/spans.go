package otlp

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A spanMaker gathers what the SDK makes of trees, and gives each cycle the id that it
// has in every other output.
type spanMaker struct {
	tracer trace.Tracer
	made   []sdktrace.ReadOnlySpan
	id     trace.TraceID
}

func newSpanMaker(res *resource.Resource) *spanMaker {
	m := &spanMaker{}
	// The keep flags have done the sampling.
	m.tracer = sdktrace.NewTracerProvider(
		sdktrace.WithResource(res),
		sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithSpanProcessor(m),
		sdktrace.WithIDGenerator(m),
	).Tracer(scopeName)
	return m
}

func (*spanMaker) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (m *spanMaker) OnEnd(s sdktrace.ReadOnlySpan)                 { m.made = append(m.made, s) }
func (*spanMaker) Shutdown(context.Context) error                  { return nil }
func (*spanMaker) ForceFlush(context.Context) error                { return nil }

func (m *spanMaker) NewIDs(context.Context) (trace.TraceID, trace.SpanID) { return m.id, rootID(m.id) }

// rootID derives the root span's id from the trace's, so that what is sent later can name its parent.
func rootID(id trace.TraceID) trace.SpanID { return trace.SpanID(id[8:]) }

func (*spanMaker) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1) // all zeros is no id
	return id
}

// spansOf returns the spans of some items. Every tree but a cycle's own is a child of its root.
func (m *spanMaker) spansOf(items []*item) (spans []sdktrace.ReadOnlySpan) {
	for _, it := range items {
		m.id = trace.TraceID(it.id)
		for i, t := range it.trees {
			if t.wait != nil {
				m.recordWait(t.wait, t.sent)
				continue
			}
			ctx := context.Background()
			if i > 0 || it.kind != wholeCycle {
				root := trace.SpanContextConfig{TraceID: m.id, SpanID: rootID(m.id), TraceFlags: trace.FlagsSampled}
				ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(root))
			}
			m.record(ctx, t.root, t.origin, t.attributes)
		}
	}
	spans, m.made = m.made, nil
	return spans
}

// record makes a span that reaches from its first call to the end of its last.
func (m *spanMaker) record(ctx context.Context, s *cycle.Span, origin time.Time, attributes []attribute.KeyValue) {
	// Of two attributes with one key the later counts, and so a root has its cycle's overhead.
	attributes = append(spanAttributes(s), attributes...)
	ctx, span := m.tracer.Start(ctx, s.Title(),
		trace.WithTimestamp(origin.Add(s.Offset)), trace.WithAttributes(attributes...))
	for _, c := range s.Children {
		m.record(ctx, c, origin, nil)
	}
	span.End(trace.WithTimestamp(origin.Add(s.End())))
}
