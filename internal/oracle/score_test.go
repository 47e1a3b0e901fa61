package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A score counts the claims that were checked, by their topic, and lists those that were wrong.
type score struct {
	topics   map[string]*claims
	mistakes []mistake
	// misses are the intervals that did not contain the truth. They are not mistakes, because a few may miss.
	misses []mistake
}

// claims counts the claims of one topic by their sort. held counts the intervals that contained the truth.
type claims struct{ exact, bounds, denials, intervals, held int }

type mistake struct{ topic, text string }

// A label says what a claim is about. Its parts are put into words only if the claim is wrong.
type label []any

func newScore() *score { return &score{topics: map[string]*claims{}} }

func (s *score) of(topic string) *claims {
	c := s.topics[topic]
	if c == nil {
		c = &claims{}
		s.topics[topic] = c
	}
	return c
}

func describe(topic string, about label, format string, args ...any) mistake {
	return mistake{topic, strings.TrimSpace(fmt.Sprintln(about...)) + ": " + fmt.Sprintf(format, args...)}
}

func (s *score) wrong(topic string, about label, format string, args ...any) {
	s.mistakes = append(s.mistakes, describe(topic, about, format, args...))
}

// equal checks that a value that is shown equals the truth.
func equal[T comparable](s *score, topic string, about label, shown, truth T) {
	s.of(topic).exact++
	if shown != truth {
		s.wrong(topic, about, "shown as %v, but it is %v", shown, truth)
	}
}

// text checks a name, a state or a reason, unless it is marked as cut or unreadable.
func (s *score) text(topic string, about label, shown, truth string) {
	if isWhole(shown) {
		equal(s, topic, about, shown, asShown(truth))
	}
}

// denial checks a claim that something did not happen.
func (s *score) denial(topic string, about label, happened bool) {
	s.of(topic).denials++
	if happened {
		s.wrong(topic, about, "denied, but it happened")
	}
}

// count checks a number that is shown. It must be exact if whole is set, and a lower bound otherwise.
func count[N int | int64 | uint64](s *score, topic string, about label, shown N, whole bool, truth truthRange) {
	f := cycle.Figure{Kind: cycle.AtLeast, Value: float64(shown)}
	if whole {
		f.Kind = cycle.Exact
	}
	s.figure(topic, about, f, truth)
}

// rounding is the relative error that arithmetic on floating-point numbers may leave.
const rounding = 1e-9

// figure checks a figure by its kind: as an exact value, a bound or an interval.
func (s *score) figure(topic string, about label, f cycle.Figure, truth truthRange) {
	least, most := truth.least*(1-rounding), truth.most*(1+rounding)
	// Estimates from a sample are counted apart, or the many that rest on all calls could hide their misses.
	if f.Kind == cycle.Estimate && f.Gaps&^cycle.ProbeCost != 0 {
		topic += ", from a sample"
	}
	c := s.of(topic)
	right := true
	switch f.Kind {
	case cycle.NotKnown:
	case cycle.Exact:
		c.exact++
		right = least <= f.Value && f.Value <= most
	case cycle.AtLeast:
		c.bounds++
		right = f.Value <= most
	case cycle.AtMost:
		c.bounds++
		right = least <= f.Value
	case cycle.Estimate:
		c.intervals++
		right = f.Low <= f.Value && f.Value <= f.High
		if f.Low <= most && least <= f.High {
			c.held++
		} else {
			s.misses = append(s.misses, describe(topic, about, "shown as %s, but it is %v", formatFigure(f), truth))
		}
	}
	if !right {
		s.wrong(topic, about, "shown as %s, but it is %v", formatFigure(f), truth)
	}
}

func formatFigure(f cycle.Figure) string {
	text := fmt.Sprintf("%s %.6g", f.Kind, f.Value)
	if f.Kind == cycle.Estimate {
		text += fmt.Sprintf(" (%.6g to %.6g)", f.Low, f.High)
	}
	return fmt.Sprint(text, " ", f.Gaps.Names())
}

func (c *claims) add(other *claims) {
	c.exact += other.exact
	c.bounds += other.bounds
	c.denials += other.denials
	c.intervals += other.intervals
	c.held += other.held
}

func (c *claims) heldShare() float64 { return float64(c.held) / float64(c.intervals) }

// pool adds the counts of one run.
func (s *score) pool(run *score) {
	for topic, c := range run.topics {
		s.of(topic).add(c)
	}
}

func (s *score) sum() *claims {
	all := &claims{}
	for _, c := range s.topics {
		all.add(c)
	}
	return all
}

// table formats the counts, with a row for each topic.
func (s *score) table() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(topic string, c *claims) {
		held := ""
		if c.intervals > 0 {
			held = fmt.Sprintf("%.1f%%", 100*c.heldShare())
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%s\t\n", topic, c.exact, c.bounds, c.denials, c.intervals, held)
	}
	fmt.Fprint(w, "\texact\tbounds\tdenials\tintervals\theld\t\n")
	for _, topic := range slices.Sorted(maps.Keys(s.topics)) {
		row(topic, s.topics[topic])
	}
	row("all", s.sum())
	_ = w.Flush()
	return text.String()
}
