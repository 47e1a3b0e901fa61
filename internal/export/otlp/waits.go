package otlp

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// waitLevel is the level in the names of a wait's spans, such as [wait]parked.
const waitLevel = "wait"

// Wait sends a wait that was kept for its length, as a trace of its own.
func (s *Stream) Wait(w *cycle.Wait) error {
	if w.TraceID == (cycle.TraceID{}) {
		return nil
	}
	return s.add(w.TraceID, wholeWait, tree{wait: w})
}

// waitSize is above both what a wait takes in memory and what it takes on the wire.
func waitSize(w *cycle.Wait) int {
	const perStep = 1024
	n := perStep + len(w.Name) + len(w.Alias)
	for i := range w.Timeline {
		n += perStep + len(w.Timeline[i].Reason)
	}
	return n
}

// recordWait makes a span for the whole wait, and one below it for each step. Each attempt's span,
// and the root, link to that attempt's cycle. Only a cycle in sent has a trace of its own.
func (m *spanMaker) recordWait(w *cycle.Wait, sent map[cycle.TraceID]bool) {
	linksOf := func(steps ...cycle.Step) (links []trace.Link) {
		for _, step := range steps {
			if step.Cycle != nil {
				links = append(links, linkTo(&step, sent[step.TraceID]))
			}
		}
		return links
	}
	ctx, root := m.tracer.Start(context.Background(), cycle.Tags{Level: waitLevel}.Title(),
		trace.WithTimestamp(w.Start.Time), trace.WithAttributes(waitAttributes(w)...),
		trace.WithLinks(linksOf(w.Timeline...)...))
	for _, step := range w.Timeline {
		if step.Duration == nil {
			root.AddEvent(string(step.Stage), trace.WithTimestamp(step.Start.Time),
				trace.WithAttributes(stepAttributes(&step)...))
			continue
		}
		_, span := m.tracer.Start(ctx, cycle.Tags{Level: waitLevel, Phase: string(step.Stage)}.Title(),
			trace.WithTimestamp(step.Start.Time), trace.WithAttributes(stepAttributes(&step)...),
			trace.WithLinks(linksOf(step)...))
		span.End(trace.WithTimestamp(step.Start.Add(*step.Duration)))
	}
	root.End(trace.WithTimestamp(w.Start.Add(w.Waited)))
}

func linkTo(attempt *cycle.Step, isSent bool) trace.Link {
	id := trace.TraceID(attempt.TraceID)
	config := trace.SpanContextConfig{
		TraceID: id, SpanID: rootID(id), TraceFlags: trace.TraceFlags(0).WithSampled(isSent),
	}
	return trace.Link{
		SpanContext: trace.NewSpanContext(config),
		Attributes: []attribute.KeyValue{
			attribute.Int64("number", int64(*attempt.Cycle)), attribute.Bool("kept", isSent),
		},
	}
}

func waitAttributes(w *cycle.Wait) []attribute.KeyValue {
	list := []attribute.KeyValue{attribute.String("level", waitLevel), attribute.String("name", w.Title())}
	list = appendText(list, "status", string(w.Status))
	list = appendText(list, "node", w.Node)
	if len(w.Owners) > 0 {
		list = append(list, attribute.StringSlice("owners", w.Owners))
	}
	if w.Attempts.Known {
		list = append(list, attribute.Int64("attempts", w.Attempts.N))
	}
	if w.Coarse {
		list = append(list, attribute.Bool("coarse", true))
	}
	return list
}

func stepAttributes(s *cycle.Step) []attribute.KeyValue {
	list := []attribute.KeyValue{attribute.String("stage", string(s.Stage))}
	list = appendText(list, "reason", s.Reason)
	list = appendText(list, "node", s.Node)
	if s.Failed {
		list = append(list, attribute.Bool("failed", true))
	}
	if s.Attempts > 0 {
		list = append(list, attribute.Int64("attempts", s.Attempts))
	}
	if s.Gaps != 0 {
		list = append(list, attribute.StringSlice("gaps", s.Gaps.Names()))
	}
	if s.Victims != nil {
		list = append(list, attribute.Int64("victims", int64(s.Victims.Count.Value)),
			attribute.StringSlice("victims.names", s.Victims.Names))
	}
	for _, cause := range cycle.BindingCauses {
		if length, ok := s.Causes[cause]; ok {
			list = append(list, attribute.Int64("causes."+string(cause), int64(length)))
		}
	}
	return list
}

func appendText(list []attribute.KeyValue, key, text string) []attribute.KeyValue {
	if text == "" {
		return list
	}
	return append(list, attribute.String(key, text))
}
