package words

import (
	"strconv"
	"strings"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// shownReasons is how many reasons the text of a walk names. Its refusals have the rest.
const shownReasons = 4

// AppendWalk appends why the nodes refused a request, and says what that rests on. The phrases
// are a profile's words for a reason that all {n} nodes gave. It allocates nothing.
func AppendWalk(text []byte, w *cycle.FailedWalk, phrases map[string]string) []byte {
	switch {
	case len(w.Refusals) == 0 && w.Offered == cycle.Counted(0):
		return append(text, "there are no nodes"...)
	case w.Evidence == cycle.ThisWalk:
		return appendWholeWalk(text, w.Refusals, phrases)
	}
	text = append(text, "refused"...)
	if w.Offered.Known {
		text = append(AppendGrouped(append(text, " by all "...), w.Offered.N), " nodes"...)
	}
	switch w.Evidence {
	case cycle.FewNodes:
		return appendReasons(append(text, "; some of them: "...), w.Refusals, appendNothing)
	case cycle.SiblingWalk:
		text = append(text, "; for another request of its owner: "...)
	case cycle.RecentWalk:
		text = append(text, "; recently sampled: "...)
	default:
		return text
	}
	var all int64
	for i := range w.Refusals {
		all += w.Refusals[i].Nodes.N
	}
	return appendReasons(text, w.Refusals, func(text []byte, nodes int64) []byte {
		return appendShare(text, nodes, all)
	})
}

func appendWholeWalk(text []byte, refusals []cycle.Refusal, phrases map[string]string) []byte {
	if len(refusals) != 1 {
		return appendReasons(text, refusals, func(text []byte, nodes int64) []byte {
			return append(AppendGrouped(text, nodes), " × "...)
		})
	}
	reason, nodes := refusals[0].Reason, refusals[0].Nodes.N
	if nodes == 1 {
		return append(text, reason...)
	}
	if before, after, ok := strings.Cut(phrases[reason], "{n}"); ok {
		return append(AppendGrouped(append(text, before...), nodes), after...)
	}
	text = AppendGrouped(append(text, "on all "...), nodes)
	return append(append(text, " nodes: "...), reason...)
}

func appendReasons(text []byte, refusals []cycle.Refusal, amount func([]byte, int64) []byte) []byte {
	for i := range refusals {
		if i > 0 {
			text = append(text, "; "...)
		}
		if i == shownReasons {
			return append(text, cycle.Cut...)
		}
		text = append(amount(text, refusals[i].Nodes.N), refusals[i].Reason...)
	}
	return text
}

func appendNothing(text []byte, _ int64) []byte { return text }

// appendShare rounds down, so that only all is 100%.
func appendShare(text []byte, nodes, all int64) []byte {
	percent := nodes * 100 / max(all, 1)
	if percent == 0 {
		return append(text, "<1% "...)
	}
	return append(strconv.AppendInt(text, percent, 10), "% "...)
}

// AppendRest appends how many candidates were never tried, in a profile's words for those.
func AppendRest(text []byte, n int64, words string) []byte {
	return append(append(AppendGrouped(text, n), ' '), words...)
}

// NoReason stands for the reason of a node that refused a request and gave none.
const NoReason = "refused"
