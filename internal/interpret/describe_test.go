package interpret

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// describe writes all that a cycle says, with times in µs.
func describe(b *strings.Builder, c *cycle.Cycle) {
	fmt.Fprintf(b, "cycle %d, detail %s", c.Number, c.Detail)
	if c.Rest != nil {
		fmt.Fprintf(b, ", gap %d", c.Rest.Microseconds())
	}
	if !c.Complete {
		fmt.Fprintf(b, ", incomplete, %d lost", c.LostEvents)
	}
	for _, counter := range cycle.CounterTable {
		if n := counter.In(&c.Counters); n.Known {
			fmt.Fprintf(b, ", %s %s%d", counter.Name, map[bool]string{true: "~"}[c.IsEstimate(counter.Name)], n.N)
		}
	}
	for _, p := range c.Placements {
		fmt.Fprintf(b, ", %s → %s", p.Request, p.Node)
	}
	describeSpan(b, c.Root, "\n  ")
	b.WriteString("\n")
}

func describeSpan(b *strings.Builder, s *cycle.Span, indent string) {
	words := []string{
		fmt.Sprintf("%d+%d", s.Offset.Microseconds(), s.Duration.Microseconds()),
		s.Title(), strings.Join(s.SomeNames(), ","), s.State, s.Info,
	}
	marks := map[string]bool{
		fmt.Sprint("(×", s.Count, ")"): s.Count > 1, "(" + string(s.Ended) + ")": s.Ended != "",
		"(sampled)": s.Sampled, "(parallel)": s.Parallel, "(no self time)": s.Self == nil,
	}
	for _, mark := range slices.Sorted(maps.Keys(marks)) {
		if marks[mark] {
			words = append(words, mark)
		}
	}
	b.WriteString(indent + strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " "))
	for _, c := range s.Children {
		describeSpan(b, c, indent+"  ")
	}
}
