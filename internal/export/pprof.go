package export

import (
	"io"
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A pprofFile is one profile of all attachments. Its stacks are paths of spans, and
// kept cycles are weighted to stand for all.
type pprofFile struct {
	out     io.Writer
	flames  []*flame
	frames  int
	profile profile.Profile
	places  map[string]*profile.Location
}

// maxFrames bounds the paths. Any further one adds its time to the span around it.
const maxFrames = 100_000

func openPprof(to Destination) File {
	return &pprofFile{out: to.Out, places: map[string]*profile.Location{}}
}

// A flame is the paths of one attachment.
type flame struct {
	cycle.Discard
	file   *pprofFile
	sample analyze.Sample
	root   frame
}

type frame struct {
	self  analyze.Sums
	names []string
	below map[string]*frame
}

// Attachment returns the output for another.
func (p *pprofFile) Attachment() cycle.Output {
	p.flames = append(p.flames, &flame{file: p})
	return p.flames[len(p.flames)-1]
}

func (f *flame) Header(h *cycle.Header) error {
	f.sample.Header = h
	return nil
}

func (f *flame) Summary(s *cycle.Summary) error {
	f.sample.Summary = s
	return nil
}

func (f *flame) tier() cycle.Tier { return min(f.sample.Header.Detail, cycle.TierObject) }

func (f *flame) Cycle(c *cycle.Cycle) error {
	if f.sample.Add(c); analyze.Sees(c, f.tier()) {
		f.add(&f.root, c, c.Root, 1)
	}
	return nil
}

func (f *flame) add(parent *frame, c *cycle.Cycle, s *cycle.Span, part float64) {
	name := s.Title()
	// Requests and nodes would each be a sliver.
	if levels := f.sample.Header.Levels; s.Name != "" && s.Level != levels.Request && s.Level != levels.Node {
		name += " " + s.Name
	}
	at, self := parent.below[name], part*float64(s.Duration)
	if at == nil && f.file.frames == maxFrames {
		parent.self.Add(c, self, 0)
		return
	}
	if at == nil {
		at = &frame{below: map[string]*frame{}}
		if parent.below == nil {
			parent.below = map[string]*frame{}
		}
		parent.below[name], parent.names, f.file.frames = at, append(parent.names, name), f.file.frames+1
	}
	part *= analyze.Fit(s)
	for _, child := range s.Children {
		f.add(at, c, child, part)
		self -= part * float64(child.Duration)
	}
	at.self.Add(c, max(self, 0), float64(s.Count))
}

// Close writes the profile.
func (p *pprofFile) Close() error {
	p.profile.SampleType = []*profile.ValueType{{Type: "calls", Unit: "count"}, {Type: "time", Unit: "nanoseconds"}}
	p.profile.Mapping = []*profile.Mapping{{ID: 1, File: "cycles", HasFunctions: true}}
	for _, f := range p.flames {
		w := f.sample.Weigh(f.tier())
		p.walk(&f.root, nil, &w)
		if w.Covered < 1 && w.Time > 0 {
			p.sample([]*profile.Location{p.place("(cycles like none that was kept in detail)")}, (1-w.Covered)*w.Time, 0)
		}
		if p.profile.TimeNanos == 0 {
			p.profile.TimeNanos = f.sample.Header.Start.UnixNano()
		}
		if s := f.sample.Summary; s != nil {
			p.profile.DurationNanos += int64(s.Elapsed)
		}
	}
	return p.profile.Write(p.out)
}

func (p *pprofFile) walk(f *frame, stack []*profile.Location, w *analyze.Weights) {
	for _, name := range f.names {
		below, stack := f.below[name], slices.Concat([]*profile.Location{p.place(name)}, stack)
		time, calls := w.Apply(below.self)
		p.sample(stack, time, calls)
		p.walk(below, stack, w)
	}
}

func (p *pprofFile) sample(stack []*profile.Location, time, calls float64) {
	p.profile.Sample = append(p.profile.Sample, &profile.Sample{Location: stack, Value: []int64{int64(math.Round(calls)), int64(math.Round(time))}})
}

// place returns the location for a name, which pprof prints to a terminal as it is.
func (p *pprofFile) place(name string) *profile.Location {
	if p.places[name] == nil {
		id := uint64(len(p.places) + 1)
		function := &profile.Function{ID: id, Name: cycle.Printable(name)}
		p.places[name] = &profile.Location{ID: id, Mapping: p.profile.Mapping[0], Line: []profile.Line{{Function: function}}}
		p.profile.Function, p.profile.Location = append(p.profile.Function, function), append(p.profile.Location, p.places[name])
	}
	return p.places[name]
}
