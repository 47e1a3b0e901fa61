package totals

import (
	"cmp"
	"slices"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// shownGroups is how many groups of waiting requests a summary holds.
const shownGroups = 8

// WaitGroups sorts waiting requests by their status and their reason, whatever numbers its text
// has. The zero WaitGroups is empty.
type WaitGroups struct {
	groups   []cycle.PendingGroup
	requests int
	// byText leads from a reason as it is to its group, and byKey from its ReasonKey, which is slow to make.
	byText, byKey map[groupKey]int
}

type groupKey struct {
	status cycle.Status
	cause  cycle.BindingCause
	reason string
}

// Add counts a request, and returns the index of its group among Groups.
func (g *WaitGroups) Add(w *cycle.Wait) int {
	i := g.indexOf(groupKey{w.Status, w.Cause, w.Reason})
	group := &g.groups[i]
	if group.Count == 0 || w.Waited > group.Waited {
		group.Reason, group.Oldest, group.Waited = w.Reason, w.Title(), w.Waited
	}
	group.Count++
	g.requests++
	return i
}

func (g *WaitGroups) indexOf(text groupKey) int {
	if i, ok := g.byText[text]; ok {
		return i
	}
	if g.byText == nil {
		g.byText, g.byKey = map[groupKey]int{}, map[groupKey]int{}
	}
	key := groupKey{text.status, text.cause, ReasonKey(text.reason)}
	i, ok := g.byKey[key]
	if !ok {
		i = len(g.groups)
		g.groups = append(g.groups, cycle.PendingGroup{Status: text.status, Cause: text.cause})
	}
	g.byText[text], g.byKey[key] = i, i
	return i
}

// Groups returns them in the order in which their first requests were added.
func (g *WaitGroups) Groups() []cycle.PendingGroup { return g.groups }

// Pending returns the largest few groups. The gaps say why requests may be missing.
func (g *WaitGroups) Pending(at cycle.Time, gaps cycle.Gaps) *cycle.Pending {
	largest := slices.SortedFunc(slices.Values(g.groups), func(a, b cycle.PendingGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(b.Waited, a.Waited), cmp.Compare(a.Oldest, b.Oldest))
	})
	largest = slices.Clone(largest[:min(len(largest), shownGroups)])
	return &cycle.Pending{Time: at, Requests: cycle.Seen(g.requests, gaps), Groups: largest}
}
