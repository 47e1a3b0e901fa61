package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// most is the share of a cycle that one thing must have to be called its cause.
const most = 0.5

// Verdict says in one line why a cycle was slow. A wait is named by its stack, and
// work by its spans, which know whose work it was.
func Verdict(root *cycle.Span, d *cycle.Diagnosis) string {
	share := func(t time.Duration) float64 { return float64(t) / float64(max(root.Duration, 1)) }
	causes := slices.DeleteFunc(slices.Clone(cycle.Causes[:]), func(c cycle.Cause) bool { return c == cycle.Unknown || d.Causes[c] == 0 })
	slices.SortStableFunc(causes, func(a, b cycle.Cause) int { return cmp.Compare(d.Causes[b], d.Causes[a]) })
	sampled := 1 - share(d.Causes[cycle.Unknown])
	tell := func(c cycle.Cause) string { return cycle.PercentText(share(d.Causes[c])) + " " + doing(d, c) }
	heavy, found := heaviest(root)

	switch {
	case len(causes) > 0 && causes[0] != cycle.Running && share(d.Causes[causes[0]]) >= most:
		return tell(causes[0]) + wokenBy(d, causes[0]) + heavy.subject()
	case found && len(causes) > 0 && causes[0] == cycle.Running:
		if f, dominant := hotspot(d, cycle.Running); dominant {
			return heavy.describe() + "; mostly running in " + f
		}
		return heavy.describe()
	case found && len(causes) > 0:
		return heavy.describe() + "; at least " + tell(causes[0])
	case found:
		return heavy.describe()
	case len(causes) == 0:
		return "no evidence: it was not sampled, and no span stands out"
	case share(d.Causes[causes[0]]) >= most:
		return tell(causes[0])
	}
	parts := []string{tell(causes[0])}
	if len(causes) > 1 && share(d.Causes[causes[1]]) >= 0.1 {
		parts = append(parts, tell(causes[1]))
	}
	if sampled < 0.75 {
		return fmt.Sprintf("thin evidence: only %s was sampled; %s", cycle.PercentText(sampled), strings.Join(parts, ", "))
	}
	return "no single cause: " + strings.Join(parts, ", ")
}

// hotspot names a cause's leading function, and says whether that has most of its time.
func hotspot(d *cycle.Diagnosis, c cycle.Cause) (function string, dominant bool) {
	i := slices.IndexFunc(d.Hotspots, func(h cycle.Hotspot) bool { return h.Cause == c })
	if i < 0 {
		return "", false
	}
	return cycle.Brief(d.Hotspots[i].Function), float64(d.Hotspots[i].Time) >= most*float64(d.Causes[c])
}

func doing(d *cycle.Diagnosis, c cycle.Cause) string {
	switch f, dominant := hotspot(d, c); {
	case dominant:
		return c.Doing() + " in " + f
	case f != "":
		return c.Doing() + " (partly in " + f + ")"
	default:
		return c.Doing()
	}
}

func wokenBy(d *cycle.Diagnosis, c cycle.Cause) string {
	i := slices.IndexFunc(d.Stacks, func(s cycle.Stack) bool { return s.Cause == c })
	if i < 0 || d.Stacks[i].WokenBy == nil || float64(d.Stacks[i].Time) < most*float64(d.Causes[c]) {
		return ""
	}
	return ", until woken by " + cycle.Brief(d.Stacks[i].WokenBy.Function)
}

// A group is like spans under the spans of another group.
type group struct {
	spans []*cycle.Span
	// share is of the cycle. owner is the nearest name above that they all have.
	share float64
	owner string
}

// heaviest returns the deepest group below the root that has most of the cycle.
// Spans seen through a window are only a part of their like, and do not count.
func heaviest(root *cycle.Span) (g group, found bool) {
	for g = (group{spans: []*cycle.Span{root}, share: 1}); ; found = true {
		var whole, below time.Duration
		byKind := map[string][]*cycle.Span{}
		for _, s := range g.spans {
			whole += s.Duration
			for _, c := range s.Children {
				if !c.Sampled {
					below += c.Duration
					// One name alone, if it has enough, says more than all of its kind.
					byKind[c.Title()] = append(byKind[c.Title()], c)
					if c.Name != "" {
						byKind[c.Title()+" "+c.Name] = append(byKind[c.Title()+" "+c.Name], c)
					}
				}
			}
		}
		next, nextKey := group{owner: cmp.Or(g.name(), g.owner)}, ""
		for key, spans := range byKind {
			// Workers overlap, so theirs is a share of what they did together.
			share := g.share * float64(total(spans)) / float64(max(whole, below, 1))
			if share >= most && cmp.Or(cmp.Compare(len(key), len(nextKey)), cmp.Compare(nextKey, key)) > 0 {
				next.spans, next.share, nextKey = spans, share, key
			}
		}
		if next.spans == nil {
			if !found {
				g.spans = nil
			}
			return g, found
		}
		g = next
	}
}

func total(spans []*cycle.Span) (sum time.Duration) {
	for _, s := range spans {
		sum += s.Duration
	}
	return sum
}

// name is the one that all of the spans have, or "".
func (g group) name() string {
	if len(g.spans) == 0 || slices.ContainsFunc(g.spans, func(s *cycle.Span) bool { return s.Name != g.spans[0].Name }) {
		return ""
	}
	return g.spans[0].Name
}

// subject says which span a wait was in, if that has a name.
func (g group) subject() string {
	if g.name() == "" {
		return ""
	}
	return " (" + g.spans[0].Title() + " " + g.name() + ")"
}

// describe tells many calls from a slow one.
func (g group) describe() string {
	var calls int64
	var longest time.Duration
	for _, s := range g.spans {
		calls, longest = calls+s.Count, max(longest, s.Longest())
	}
	first, sum := g.spans[0], total(g.spans)
	what := strings.TrimSpace(first.Title() + " " + g.name())
	switch {
	case calls == 1:
		what = "one slow call of " + what
	case 2*longest > sum:
		what = fmt.Sprintf("%s calls of %s, of which one took %s", cycle.Grouped(calls), what, cycle.DurationText(longest))
	default:
		what = fmt.Sprintf("%s calls of %s at %s each", cycle.Grouped(calls), what, cycle.DurationText(sum/time.Duration(calls)))
	}
	if g.owner != "" && g.owner != g.name() {
		what += ", for " + g.owner
	}
	if reason := g.reason(); reason != "" {
		what += ": " + reason
	}
	return cycle.PercentText(g.share) + " in " + what
}

// reason is the info that most of the time has. One that says more stands for those
// that it begins with.
func (g group) reason() (reason string) {
	times := map[string]time.Duration{}
	for _, s := range g.spans {
		times[s.Info] += s.Duration
	}
	const mostInfos = 64
	if len(times) > mostInfos {
		return ""
	}
	var longest time.Duration
	for info := range times {
		var covered time.Duration
		for other, t := range times {
			if other != "" && strings.HasPrefix(info, other) {
				covered += t
			}
		}
		if covered > longest || covered == longest && info < reason {
			reason, longest = info, covered
		}
	}
	if float64(longest) < most*float64(total(g.spans)) {
		return ""
	}
	return strings.Join(strings.Fields(reason), " ")
}
