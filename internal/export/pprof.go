package export

import (
	"io"
	"math"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A pprofFile is one profile of all attachments. Its stacks are the paths of spans in the
// kept cycles, with the times that were measured. Those cycles are no fair sample, so
// they are not scaled up: the time of all the others stands in a frame of its own.
type pprofFile struct {
	out         io.Writer
	attachments []*pprofAttachment
	frames      int
	pprofBuilder
}

// The frames that stand for time of which nothing more is known.
const (
	notKeptFrame   = "(cycles that were not kept)"
	notTracedFrame = "(not traced in detail)"
)

// maxFrames bounds the paths. Any further one adds its time to the span around it.
const maxFrames = 100_000

func openPprof(to Destination) File {
	return &pprofFile{out: to.Out, pprofBuilder: newPprofBuilder("cycles")}
}

func (f *pprofFile) Attachment() cycle.Output {
	a := &pprofAttachment{file: f}
	f.attachments = append(f.attachments, a)
	return a
}

// A frame is all the calls with one path of spans.
type frame struct {
	name  string
	calls int64
	// self is the time outside the children, in nanoseconds.
	self     float64
	children []*frame
	byName   map[string]*frame
}

// child returns the frame with a name below a parent, or nil if there is no room for it.
func (f *pprofFile) child(parent *frame, name string) *frame {
	if known := parent.byName[name]; known != nil || f.frames == maxFrames {
		return known
	}
	if parent.byName == nil {
		parent.byName = map[string]*frame{}
	}
	added := &frame{name: name}
	parent.byName[name] = added
	parent.children = append(parent.children, added)
	f.frames++
	return added
}

// A pprofAttachment adds up the cycles of one attachment.
type pprofAttachment struct {
	cycle.Discard
	file    *pprofFile
	header  *cycle.Header
	summary *cycle.Summary
	// top is above the roots, and has no name.
	top      frame
	keptTime time.Duration
}

func (a *pprofAttachment) Header(h *cycle.Header) error {
	a.header = h
	return nil
}

func (a *pprofAttachment) Summary(s *cycle.Summary) error {
	a.summary = s
	return nil
}

func (a *pprofAttachment) Cycle(c *cycle.Cycle) error {
	a.keptTime += c.Root.Duration
	a.add(&a.top, c.Root, 1, c.Sees(min(a.header.Detail, cycle.TierObject)))
	return nil
}

// add adds a span and those below it, with their times scaled. Unless the cycle was traced
// in detail, a span's time outside its children may belong to children that were not seen.
func (a *pprofAttachment) add(parent *frame, s *cycle.Span, scale float64, inDetail bool) {
	self := scale * float64(s.Duration)
	own := a.file.child(parent, a.frameName(s))
	if own == nil {
		parent.self += self
		return
	}
	own.calls += s.Count
	scale *= scaleToFit(s)
	for _, child := range s.Children {
		a.add(own, child, scale, inDetail)
		self -= scale * float64(child.Duration)
	}
	if !inDetail || s.Pruned {
		if rest := a.file.child(own, notTracedFrame); rest != nil {
			own = rest
		}
	}
	own.self += max(self, 0)
}

func (a *pprofAttachment) frameName(s *cycle.Span) string {
	// Requests and nodes are too many to have a frame each.
	levels := a.header.Levels
	if s.Name == "" || s.Level == levels.Request || s.Level == levels.Node {
		return s.Title()
	}
	return s.Title() + " " + s.Name
}

// scaleToFit returns the factor that makes a span's children fit in it. Those on workers
// overlap, and so can add up to more.
func scaleToFit(s *cycle.Span) float64 {
	var children time.Duration
	for _, child := range s.Children {
		children += child.Duration
	}
	if children <= s.Duration {
		return 1
	}
	return float64(s.Duration) / float64(children)
}

// notKept returns the time of the cycles that were timed, and are not in the profile.
func (a *pprofAttachment) notKept() time.Duration {
	if a.summary == nil {
		return 0
	}
	var all time.Duration
	for _, length := range a.summary.Lengths {
		all += length.Time
	}
	return all - a.keptTime
}

func (f *pprofFile) Close() error {
	p := &f.profile
	p.SampleType = []*profile.ValueType{{Type: "calls", Unit: "count"}, {Type: "time", Unit: "nanoseconds"}}
	p.Comments = []string{"The stacks come from the kept cycles only. Their times include the probes' cost."}
	for _, a := range f.attachments {
		f.addSamples(&a.top, nil)
		// What found no room below the top counts as not kept.
		if rest := float64(a.notKept()) + a.top.self; rest > 0 {
			f.addSample([]*profile.Location{f.location(notKeptFrame)}, 0, int64(math.Round(rest)))
		}
		if p.TimeNanos == 0 {
			p.TimeNanos = a.header.Start.UnixNano()
		}
		if a.summary != nil {
			p.DurationNanos += int64(a.summary.Elapsed)
		}
	}
	if slices.ContainsFunc(f.attachments, (*pprofAttachment).lacksCycles) {
		p.Comments = append(p.Comments, "Some cycles were not counted, so their time is missing from this profile.")
	}
	hasUntimed := func(a *pprofAttachment) bool { return a.summary != nil && a.summary.Untimed > 0 }
	if slices.ContainsFunc(f.attachments, hasUntimed) {
		p.Comments = append(p.Comments, "Some cycles were counted but not timed, so their time is an estimate.")
	}
	return p.Write(f.out)
}

// lacksCycles reports whether cycles may have run that are not even among those that were not kept.
func (a *pprofAttachment) lacksCycles() bool {
	return a.summary == nil || !a.summary.Final || a.summary.CycleGaps() != 0
}

// addSamples adds a sample for each frame below a parent, whose stack begins with the innermost.
func (f *pprofFile) addSamples(parent *frame, stack []*profile.Location) {
	for _, child := range parent.children {
		childStack := slices.Concat([]*profile.Location{f.location(child.name)}, stack)
		f.addSample(childStack, child.calls, int64(math.Round(child.self)))
		f.addSamples(child, childStack)
	}
}
