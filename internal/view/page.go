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
type Page struct{ parts []*part }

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

// Attachment returns the output for another.
func (p *Page) Attachment() cycle.Output {
	p.parts = append(p.parts, &part{})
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

// condensed is a cycle with its tree as a page draws it.
func condensed(c *cycle.Cycle) *cycle.Cycle {
	small := *c
	var whole bool
	small.Root, whole = cycle.Shrink(cycle.Fold(c.Root, standouts(c.Root)), pageSpans)
	small.Complete = c.Complete && whole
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
		Head, Findings section
		Chart          chart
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
		Policy: "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'",
		Style:  template.CSS(pageStyle), Script: template.JS(pageScript),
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
	for _, c := range p.Slowest {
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
	sections := reportOf(&p.Report)
	d := partData{ID: id, Head: sections[0], Findings: sections[1], Sections: sections[2:], Chart: chartOf(id, cycles, p.Pulse)}
	for _, c := range cycles {
		var s Screen
		details := strings.TrimSuffix(s.causes(&c.Diagnosis, c.Duration)+s.footer(c), "\n")
		d.Waterfalls = append(d.Waterfalls, waterfall{anchor(id, c), s.headline(c), analyze.Explain(c), details, appendBars(nil, c.Root, c.Duration, 0)})
	}
	return d
}

func appendBars(bars []bar, s *cycle.Span, length time.Duration, depth int) []bar {
	r, percent := rowOf(s), func(d time.Duration) float64 { return min(math.Round(1000*float64(d)/float64(max(length, 1)))/10, 100) }
	state, _ := stateOf(s)
	bars = append(bars, bar{
		Depth: depth, Title: r.title, Name: r.name, Time: approximate(s.Sampled, cycle.DurationText(s.Duration)), State: state, Info: s.Info,
		Left: percent(s.Offset), Width: percent(s.End() - s.Offset), Failed: s.Failed || s.Ended != "", Filled: min(percent(s.Duration), percent(s.End()-s.Offset)),
	})
	for _, c := range s.Children {
		bars = appendBars(bars, c, length, depth+1)
	}
	return bars
}
