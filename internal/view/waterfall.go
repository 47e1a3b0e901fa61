package view

import (
	"math"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A waterfall is one cycle as the page draws it.
type waterfall struct {
	ID, Headline, Verdict, Details string
	Bars                           []bar
}

type bar struct {
	Depth                          int
	Title, Name, Time, State, Info string
	Failed                         bool
	// In percent of the cycle. Folded calls fill only a part of their width.
	Left, Width, Filled float64
}

func waterfallOf(id string, c *cycle.Cycle) waterfall {
	return waterfall{
		ID: id, Headline: onPage.headline(c), Verdict: explain(c), Bars: appendBars(nil, c.Root, c.Duration, 0),
		Details: strings.TrimSuffix(onPage.causes(&c.Diagnosis, c.Duration)+onPage.footer(c), "\n"),
	}
}

func stuckWaterfall(id string, s *cycle.Stuck) waterfall {
	w := waterfall{
		ID: id, Headline: stuckHeadline(s), Verdict: s.Verdict,
		Bars: appendBars(nil, cycle.Shrink(s.Root, pageSpans, nil), s.Age, 0),
	}
	if s.Stack != nil {
		w.Details = onPage.stack("then", s.Stack, 4*shownFrames)
	}
	return w
}

func appendBars(bars []bar, s *cycle.Span, whole time.Duration, depth int) []bar {
	percent := func(d time.Duration) float64 { return min(math.Round(1000*float64(d)/float64(max(whole, 1)))/10, 100) }
	r, width := rowOf(s), percent(s.End()-s.Offset)
	state, _ := stateOf(s)
	// The two are read as one phrase.
	info := s.Info
	if strings.HasPrefix(info, state+" ") {
		info = info[len(state)+1:]
	}
	bars = append(bars, bar{
		Depth: depth, Title: r.title, Name: r.name, Time: length(analyze.SpanTime(s)), State: state, Info: info,
		Left: percent(s.Offset), Width: width, Filled: min(percent(s.Duration), width),
		Failed: s.Failed || s.Ended != "",
	})
	for _, c := range s.Children {
		bars = appendBars(bars, c, whole, depth+1)
	}
	return bars
}
