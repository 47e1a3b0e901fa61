package export

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// A perfettoFile is in the Trace Event format, with a process for each attachment.
type perfettoFile struct {
	out       *bufio.Writer
	err       error
	events    int
	processes int
	// Times count from origin, since a float of microseconds since 1970 has no nanoseconds.
	origin time.Time
}

func openPerfetto(to Destination) File {
	f := &perfettoFile{out: to.Out}
	_, f.err = f.out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[`)
	return f
}

func (f *perfettoFile) Attachment() cycle.Output {
	f.processes++
	return &perfettoProcess{file: f, id: f.processes}
}

func (f *perfettoFile) Close() error {
	_, err := f.out.WriteString("]}\n")
	return cmp.Or(f.err, err)
}

type traceEvent struct {
	Name     string    `json:"name"`
	Category string    `json:"cat,omitempty"`
	Type     string    `json:"ph"`
	Process  int       `json:"pid"`
	Lane     int       `json:"tid"`
	Start    float64   `json:"ts"`
	Duration float64   `json:"dur"`
	Args     eventArgs `json:"args"`
}

type eventArgs struct {
	cycle.Tags
	Function string          `json:"function,omitempty"`
	Count    int64           `json:"count,omitempty"`
	Duration time.Duration   `json:"durationNs,omitempty"`
	Sampled  bool            `json:"sampled,omitempty"`
	Ended    cycle.Ending    `json:"ended,omitempty"`
	Refusals []cycle.Refusal `json:"refusals,omitempty"`
	Number   *uint64         `json:"number,omitempty"`
	Verdict  string          `json:"verdict,omitempty"`
}

func (f *perfettoFile) write(e traceEvent) {
	if f.events > 0 {
		_ = f.out.WriteByte(',') // the next write has its error
	}
	f.events++
	f.err = cmp.Or(f.err, cycle.NewEncoder(f.out).Encode(e))
}

// A perfettoProcess is one attachment. It has several lanes, since the slices of a lane
// must nest, while workers, folded spans and async work overlap.
type perfettoProcess struct {
	cycle.Discard
	file *perfettoFile
	id   int
	// laneEnds holds the end of each lane's last slice.
	laneEnds []time.Duration
}

// maxLanes is more than the calls that can be open at once.
const maxLanes = 8192

func (p *perfettoProcess) Header(h *cycle.Header) error {
	if p.file.origin.IsZero() {
		p.file.origin = h.Start.Time
	}
	name := cycle.Tags{Name: fmt.Sprintf("%s, pid %d", h.Profile, h.Process.PID)}
	p.file.write(traceEvent{Name: "process_name", Type: "M", Process: p.id, Args: eventArgs{Tags: name}})
	return p.file.err
}

func (p *perfettoProcess) Cycle(c *cycle.Cycle) error {
	return p.writeTree(c.Root, c.Start, eventArgs{Number: &c.Number, Verdict: c.Verdict})
}

func (p *perfettoProcess) Async(a *cycle.Async) error {
	return p.writeTree(a.Root, a.Start, eventArgs{Number: &a.Number})
}

func (p *perfettoProcess) Stuck(s *cycle.Stuck) error {
	return p.writeTree(s.Root, s.Start, eventArgs{Number: s.Number, Verdict: s.Verdict})
}

func (p *perfettoProcess) writeTree(root *cycle.Span, start cycle.Time, args eventArgs) error {
	origin := start.Sub(p.file.origin)
	p.writeSlice(root, origin, p.takeLane(root, origin), args)
	return p.file.err
}

// takeLane returns the first lane that is free for a span, and marks it as taken.
func (p *perfettoProcess) takeLane(s *cycle.Span, origin time.Duration) int {
	i := slices.IndexFunc(p.laneEnds, func(end time.Duration) bool { return end <= origin+s.Offset })
	if i < 0 {
		if len(p.laneEnds) < maxLanes {
			p.laneEnds = append(p.laneEnds, 0)
		}
		i = len(p.laneEnds) - 1
	}
	p.laneEnds[i] = origin + s.End()
	return i + 1
}

func (p *perfettoProcess) writeSlice(s *cycle.Span, origin time.Duration, lane int, args eventArgs) {
	args.Tags, args.Function = s.Tags, s.Function
	args.Count, args.Duration = s.Count, s.Duration
	args.Sampled, args.Ended = s.Sampled, s.Ended
	args.Refusals = s.Refusals
	p.file.write(traceEvent{
		Name: strings.TrimSpace(s.Title() + " " + s.Name), Category: s.Level, Type: "X", Process: p.id, Lane: lane,
		Start: float64(origin+s.Offset) / 1000, Duration: float64(s.End()-s.Offset) / 1000, Args: args,
	})
	byOffset := func(a, b *cycle.Span) int { return cmp.Compare(a.Offset, b.Offset) }
	freeFrom := s.Offset
	for _, c := range slices.SortedStableFunc(slices.Values(s.Children), byOffset) {
		if c.Offset >= freeFrom {
			freeFrom = c.End()
			p.writeSlice(c, origin, lane, eventArgs{})
		} else {
			p.writeSlice(c, origin, p.takeLane(c, origin), eventArgs{})
		}
	}
}
