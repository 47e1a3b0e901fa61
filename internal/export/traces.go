package export

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// traces sends whole cycles. The SDK's batch processor would drop single spans,
// and so orphan their children.
type traces struct {
	to       Endpoint
	client   otlptrace.Client
	exporter *otlptrace.Exporter
	tracer   trace.Tracer
	outage   *outage
	batch    batch
}

// A batch gathers what the SDK makes of the spans of some cycles, and gives each
// cycle the id that it has in every other output.
type batch struct {
	spans  []sdktrace.ReadOnlySpan
	cycles uint64
	id     trace.TraceID
}

func (*batch) OnStart(context.Context, sdktrace.ReadWriteSpan) {}
func (b *batch) OnEnd(s sdktrace.ReadOnlySpan)                 { b.spans = append(b.spans, s) }
func (*batch) Shutdown(context.Context) error                  { return nil }
func (*batch) ForceFlush(context.Context) error                { return nil }

func (b *batch) NewIDs(context.Context) (trace.TraceID, trace.SpanID) { return b.id, rootID(b.id) }

// rootID follows from the trace's, so that what is sent apart can name its parent.
func rootID(id trace.TraceID) trace.SpanID { return trace.SpanID(id[8:]) }

func (*batch) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1) // all zeros is no id
	return id
}

func newTraces(ctx context.Context, to Endpoint, res *resource.Resource, o *outage) (_ *traces, err error) {
	t := &traces{to: to, client: to.traceClient(), outage: o}
	// The keep flags have done the sampling.
	t.tracer = sdktrace.NewTracerProvider(
		sdktrace.WithResource(res), sdktrace.WithSampler(sdktrace.AlwaysSample()),
		sdktrace.WithSpanProcessor(&t.batch), sdktrace.WithIDGenerator(&t.batch),
	).Tracer(scopeName)
	t.exporter, err = otlptrace.New(ctx, t.client)
	return t, err
}

// greet sends an empty request, which the protocol allows.
func (t *traces) greet(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	t.outage.report("traces", t.to, t.client.UploadTraces(ctx, nil))
}

// makeRoom keeps a request within cycle.MaxSpans, which is about 1 MiB.
func (t *traces) makeRoom(ctx context.Context, root *cycle.Span) error {
	if len(t.batch.spans)+root.Size() > cycle.MaxSpans {
		return t.send(ctx)
	}
	return nil
}

func (t *traces) add(ctx context.Context, c *cycle.Cycle) error {
	err := t.makeRoom(ctx, c.Root)
	t.batch.id = trace.TraceID(c.TraceID)
	t.batch.cycles++
	t.record(ctx, c.Root, c.Start.Time, cycleAttributes(c))
	return err
}

// addBelow adds a tree to a cycle's trace, as a child of its root.
func (t *traces) addBelow(ctx context.Context, id cycle.TraceID, s *cycle.Span, origin time.Time, attributes []attribute.KeyValue) error {
	err := t.makeRoom(ctx, s)
	root := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(id), SpanID: rootID(trace.TraceID(id)), TraceFlags: trace.FlagsSampled})
	t.record(trace.ContextWithSpanContext(ctx, root), s, origin, attributes)
	return err
}

// addStuck adds the open spans to the trace of a cycle whose own root may never come.
func (t *traces) addStuck(ctx context.Context, s *cycle.Stuck) error {
	list := diagnosisAttributes([]attribute.KeyValue{attribute.Bool("stuck", true), attribute.Int64("ageNs", int64(s.Age))}, &s.Diagnosis, s.Stack)
	if s.Number != nil {
		list = append(list, attribute.Int64("number", int64(*s.Number)))
	}
	return t.addBelow(ctx, s.TraceID, s.Root, s.Start.Time, list)
}

func (t *traces) send(ctx context.Context) error {
	spans, cycles := t.batch.spans, t.batch.cycles
	if len(spans) == 0 {
		return nil
	}
	t.batch = batch{}
	err := t.exporter.ExportSpans(ctx, spans)
	if t.outage.report("traces", t.to, err); err != nil {
		return cycle.Undelivered(cycles)
	}
	return nil
}

// record makes a span that reaches from its first call to the end of its last.
func (t *traces) record(ctx context.Context, s *cycle.Span, origin time.Time, attributes []attribute.KeyValue) {
	ctx, span := t.tracer.Start(ctx, s.Title(), trace.WithTimestamp(origin.Add(s.Offset)), trace.WithAttributes(spanAttributes(attributes, s)...))
	for _, c := range s.Children {
		t.record(ctx, c, origin, nil)
	}
	span.End(trace.WithTimestamp(origin.Add(s.End())))
}
