package otlp

import (
	"fmt"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// spanAttributes returns the keys of a span's JSON as attributes.
func spanAttributes(s *cycle.Span) (list []attribute.KeyValue) {
	for _, tag := range [...]struct{ key, value string }{
		{"level", s.Level}, {"phase", s.Phase}, {"name", s.Name},
		{"state", s.State}, {"info", s.Info}, {"ended", string(s.Ended)},
	} {
		if tag.value != "" {
			list = append(list, attribute.String(tag.key, tag.value))
		}
	}
	list = append(list, semconv.CodeFunctionName(s.Function), attribute.Int64("count", s.Count))
	if s.Self != nil {
		list = append(list, attribute.Int64("selfNs", int64(*s.Self)))
	}
	if s.Count > 1 {
		list = append(list, attribute.Int64("durationNs", int64(s.Duration)), attribute.Int64("maxNs", int64(s.Max)))
	}
	if len(s.Names) > 0 {
		list = append(list, attribute.StringSlice("names", s.Names))
	}
	if s.Overhead > 0 {
		list = append(list, attribute.Int64("overheadNs", int64(s.Overhead)))
	}
	if s.Offered > 0 {
		list = append(list, attribute.Int64("offered", s.Offered))
	}
	if len(s.Refusals) > 0 {
		list = append(list, attribute.String("refusals", refusalsText(s.Refusals)))
	}
	for _, flag := range [...]struct {
		key string
		set bool
	}{
		{"sampled", s.Sampled}, {"parallel", s.Parallel}, {"pruned", s.Pruned},
		{"failed", s.Failed}, {"unknownResult", s.UnknownResult},
	} {
		if flag.set {
			list = append(list, attribute.Bool(flag.key, true))
		}
	}
	return list
}

// refusalsText returns the refusals as JSON, since not every back end takes a list of objects.
func refusalsText(refusals []cycle.Refusal) string {
	var text strings.Builder
	_ = cycle.NewEncoder(&text).Encode(refusals) // neither the values nor the writer can fail
	return strings.TrimSpace(text.String())
}

func cycleAttributes(c *cycle.Cycle) []attribute.KeyValue {
	list := []attribute.KeyValue{
		attribute.Int64("number", int64(c.Number)),
		attribute.Stringer("detail", c.Detail),
		attribute.Bool("complete", c.Complete),
		attribute.Int64("lostEvents", int64(c.LostEvents)),
		attribute.Int64("overheadNs", int64(c.Overhead)),
	}
	if u := c.Untimed; u != nil {
		list = append(list, attribute.Int64("untimed.shortestNs", int64(u.Shortest)),
			attribute.Int64("untimed.longestNs", int64(u.Longest)))
	}
	if c.Rest != nil {
		list = append(list, attribute.Int64("gapNs", int64(*c.Rest)))
	}
	var estimated []string
	for _, counter := range cycle.CounterTable {
		name := counter.Name
		if count := counter.In(&c.Counters); count.Known {
			list = append(list, attribute.Int64(string(name), count.N))
		}
		if c.IsEstimate(name) {
			estimated = append(estimated, string(name))
		}
	}
	if len(estimated) > 0 {
		list = append(list, attribute.StringSlice("estimated", estimated))
	}
	var leading *cycle.Stack
	if len(c.Stacks) > 0 {
		leading = &c.Stacks[0]
	}
	return diagnosisAttributes(list, &c.Diagnosis, leading)
}

func diagnosisAttributes(list []attribute.KeyValue, d *cycle.Diagnosis, stack *cycle.Stack) []attribute.KeyValue {
	if d.Verdict != "" {
		list = append(list, attribute.String("verdict", d.Verdict))
	}
	for _, cause := range cycle.Causes {
		if t, ok := d.Causes[cause]; ok {
			list = append(list, attribute.Int64("causes."+string(cause), int64(t)))
		}
	}
	if stack != nil {
		list = append(list, semconv.CodeStacktrace(traceback(&stack.Trace)))
	}
	if stack != nil && stack.WokenBy != nil {
		list = append(list, attribute.String("wokenBy", traceback(stack.WokenBy)))
	}
	if stack != nil && len(stack.HeldBy) > 0 {
		holder, key := &stack.HeldBy[0], "heldBy"
		if holder.Candidate {
			key = "mayBeHeldBy"
		}
		list = append(list, attribute.String(key, traceback(&holder.Trace)))
	}
	return list
}

// maxAttribute is how many bytes of an attribute Tempo keeps.
const maxAttribute = 2048

// traceback writes the innermost frames that fit in an attribute, as Go does.
func traceback(t *cycle.Trace) string {
	var b strings.Builder
	for _, f := range t.Frames {
		frame := fmt.Sprintf("%s\n\t%s:%d\n", f.Function, f.File, f.Line)
		if b.Len()+len(frame)+len(cycle.Cut) > maxAttribute {
			return b.String() + cycle.Cut
		}
		b.WriteString(frame)
	}
	return b.String()
}
