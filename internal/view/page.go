package view

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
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

// onPage is the screen for which the page's texts are made.
var onPage = Screen{isPage: true}

type part struct {
	analyze.Report
	slots     analyze.Timeline[slot]
	directory analyze.Directory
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
	if s := p.slots.At(endOf(c)); s.Merge(slot{c}).slowest == c {
		s.slowest = condensed(c)
	}
	return p.Report.Cycle(c)
}

func (p *part) Stuck(s *cycle.Stuck) error {
	p.directory.Stuck(s)
	return p.Report.Stuck(s)
}

func (p *part) Wait(w *cycle.Wait) error {
	p.directory.Wait(w)
	return nil
}

func (p *part) Listing(l *cycle.Listing) error {
	p.directory.Listing(l)
	return nil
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
		Title, Policy string
		Style         template.CSS
		Script        template.JS
		Parts         []partData
	}
	partData struct {
		ID            int
		Name, Opening string
		Head          section
		Findings      []pageFinding
		Chart         chart
		Flame         flame
		Waterfalls    []waterfall
		Sections      []section
		Names         names
	}
)

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	digest := sha256.Sum256([]byte(pageScript))
	data := pageData{
		Title: "schedprobe",
		Policy: "default-src 'none'; style-src 'unsafe-inline'; img-src data:; " +
			"script-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'",
		Style: template.CSS(pageStyle), Script: template.JS(pageScript),
	}
	for i, part := range p.parts {
		data.Parts = append(data.Parts, part.data(i))
	}
	if len(data.Parts) > 0 {
		data.Title = data.Parts[0].Name
	}
	if len(data.Parts) > 1 {
		data.Title += fmt.Sprintf(", and %d more", len(data.Parts)-1)
	}
	functions := template.FuncMap{
		"text": cycle.Printable, "anchor": anchor, "shownRows": func() int { return shownRows },
	}
	page, err := template.New("").Funcs(functions).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, data)
}

func anchor(part int, c *cycle.Cycle) string { return fmt.Sprintf("cycle-%d-%d", part, c.Number) }

func (p *part) data(id int) partData {
	a := p.Assess()
	cycles, sections := p.drawn(a), onPage.reportOf(a)
	d := partData{
		ID: id, Name: partName(a.Header), Head: sections[0], Sections: sections[2:],
		Chart: chartOf(id, cycles, a.Trend), Flame: flameOf(a.Samples()), Names: namesOf(&p.directory, a),
	}
	if l := p.directory.Latest(); l != nil && len(l.Requests) > 0 {
		d.Sections = slices.Insert(d.Sections, min(1, len(d.Sections)), everyPending(a.Header, l))
	}
	if a.Overview != nil {
		d.Opening = openingLine(a)
	}
	for _, c := range cycles {
		d.Waterfalls = append(d.Waterfalls, waterfallOf(anchor(id, c), c))
	}
	d.Findings = d.linkFindings(sections[1].Findings, a.Findings)
	for _, f := range a.Findings {
		if f.Stuck != nil {
			d.Waterfalls = append(d.Waterfalls, stuckWaterfall(stuckAnchor(id), f.Stuck))
		}
	}
	return d
}

func partName(h *cycle.Header) string {
	if h.Profile == "" {
		return titleOf(h)
	}
	return fmt.Sprintf("%s on %s, %s", h.Profile, h.Process.Host, startOf(h))
}

func stuckAnchor(part int) string { return fmt.Sprint("stuck-", part) }

// drawn returns the cycles that get a waterfall, in the order of their ends.
func (p *part) drawn(a *analyze.Assessment) []*cycle.Cycle {
	byNumber := map[uint64]*cycle.Cycle{}
	for _, c := range a.Slowest {
		byNumber[c.Number] = condensed(c)
	}
	for _, s := range p.slots.Slots {
		if s.slowest != nil {
			byNumber[s.slowest.Number] = s.slowest
		}
	}
	return slices.SortedFunc(maps.Values(byNumber), func(a, b *cycle.Cycle) int {
		return cmp.Or(endOf(a).Compare(endOf(b)), cmp.Compare(a.Number, b.Number))
	})
}
