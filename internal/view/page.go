package view

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// A Page is one HTML file that needs nothing else, with a part for each attachment.
type Page struct {
	// Live is set if tracing may still be going on.
	Live  bool
	parts []*part
}

// A part draws the slowest cycle of each slot of time, in at most so many spans.
const (
	pageSlots = 400
	pageSpans = 150
)

type part struct {
	analyze.Report
	slots analyze.Timeline[slot]
}

type slot struct{ slowest *cycle.Cycle }

func (a slot) Merge(b slot) slot {
	if a.slowest == nil || b.slowest != nil && b.slowest.Duration > a.slowest.Duration {
		return b
	}
	return a
}

// Attachment returns the output for one more attachment.
func (p *Page) Attachment() cycle.Output {
	p.parts = append(p.parts, &part{Report: analyze.Report{Live: p.Live}})
	return p.parts[len(p.parts)-1]
}

func (p *part) Header(h *cycle.Header) error {
	p.slots = analyze.NewTimeline[slot](h.Start.Time, time.Millisecond, pageSlots)
	return p.Report.Header(h)
}

func (p *part) Cycle(c *cycle.Cycle) error {
	if s := p.slots.At(c.Start.Time); s.Merge(slot{c}).slowest == c {
		s.slowest = condensed(c)
	}
	return p.Report.Cycle(c)
}

// condensed is a cycle with its tree as a page draws it. No total changes.
func condensed(c *cycle.Cycle) *cycle.Cycle {
	small := *c
	small.Root = cycle.Shrink(folded(c.Root), pageSpans, nil)
	return &small
}

// What the template is given.
type (
	pageData struct {
		Policy string
		Style  template.CSS
		Script template.JS
		Parts  []partData
	}
	partData struct {
		ID             int
		Opening        string
		Head, Findings section
		Chart          chart
		Flame          flame
		Waterfalls     []waterfall
		Sections       []section
	}
	waterfall struct {
		ID, Headline, Verdict, Details string
		Bars                           []bar
	}
	bar struct {
		Depth                          int
		Title, Name, Time, State, Info string
		Failed                         bool
		// In percent of the cycle. Folded calls fill only a part of their width.
		Left, Width, Filled float64
	}
)

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	digest := sha256.Sum256([]byte(pageScript))
	data := pageData{
		Policy: "default-src 'none'; style-src 'unsafe-inline'; img-src data:; " +
			"script-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'",
		Style: template.CSS(pageStyle), Script: template.JS(pageScript),
	}
	for i, part := range p.parts {
		data.Parts = append(data.Parts, part.data(i))
	}
	page, err := template.New("").Funcs(template.FuncMap{"text": cycle.Printable, "anchor": anchor}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, data)
}

func anchor(part int, c *cycle.Cycle) string { return fmt.Sprintf("cycle-%d-%d", part, c.Number) }

func (p *part) data(id int) partData {
	drawn := map[uint64]*cycle.Cycle{}
	a := p.Assess()
	for _, c := range a.Slowest {
		drawn[c.Number] = condensed(c)
	}
	for _, s := range p.slots.Slots {
		if s.slowest != nil {
			drawn[s.slowest.Number] = s.slowest
		}
	}
	var cycles []*cycle.Cycle
	for _, c := range drawn {
		cycles = append(cycles, c)
	}
	slices.SortFunc(cycles, func(a, b *cycle.Cycle) int { return a.Start.Compare(b.Start.Time) })
	sections := reportOf(a)
	d := partData{
		ID: id, Head: sections[0], Findings: sections[1], Sections: sections[2:], Chart: chartOf(id, cycles, a.Trend),
	}
	d.Flame = flameOf(a.Samples())
	if a.Overview != nil {
		d.Opening = openingLine(a.Header, a.Overview)
	}
	for _, c := range cycles {
		var s Screen
		details := strings.TrimSuffix(s.causes(&c.Diagnosis, c.Duration)+s.footer(c), "\n")
		d.Waterfalls = append(d.Waterfalls, waterfall{
			ID: anchor(id, c), Headline: s.headline(c), Verdict: explain(c), Details: details,
			Bars: appendBars(nil, c.Root, c.Duration, 0),
		})
	}
	return d
}

func appendBars(bars []bar, s *cycle.Span, whole time.Duration, depth int) []bar {
	percent := func(d time.Duration) float64 { return min(math.Round(1000*float64(d)/float64(max(whole, 1)))/10, 100) }
	r, width := rowOf(s), percent(s.End()-s.Offset)
	state, _ := stateOf(s)
	bars = append(bars, bar{
		Depth: depth, Title: r.title, Name: r.name, Time: length(analyze.SpanTime(s)), State: state, Info: s.Info,
		Left: percent(s.Offset), Width: width, Filled: min(percent(s.Duration), width),
		Failed: s.Failed || s.Ended != "",
	})
	for _, c := range s.Children {
		bars = appendBars(bars, c, whole, depth+1)
	}
	return bars
}
