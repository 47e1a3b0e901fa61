package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Perfetto writes one file in the Trace Event format, with a process for each attachment.
type Perfetto struct {
	out       *bufio.Writer
	err       error
	events    int
	processes int
	// Times count from origin, since a float of microseconds since 1970 has no nanoseconds.
	origin time.Time
}

// NewPerfetto returns a file that Close ends.
func NewPerfetto(w io.Writer) *Perfetto {
	p := &Perfetto{out: bufio.NewWriter(w)}
	_, p.err = p.out.WriteString(`{"displayTimeUnit":"ns","traceEvents":[`)
	return p
}

// Close ends the file.
func (p *Perfetto) Close() error {
	_, err := p.out.WriteString("]}\n")
	return cmp.Or(p.err, err, p.out.Flush())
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
	Function string        `json:"function,omitempty"`
	Count    int64         `json:"count,omitempty"`
	Duration time.Duration `json:"durationNs,omitempty"`
	Sampled  bool          `json:"sampled,omitempty"`
	Ended    cycle.Ending  `json:"ended,omitempty"`
	Number   *uint64       `json:"number,omitempty"`
	Verdict  string        `json:"verdict,omitempty"`
}

func (p *Perfetto) write(e traceEvent) {
	if p.events++; p.events > 1 {
		_ = p.out.WriteByte(',') // the next write has its error
	}
	p.err = cmp.Or(p.err, cycle.NewEncoder(p.out).Encode(e))
}

// Process returns the output for another attachment.
func (p *Perfetto) Process() cycle.Output {
	p.processes++
	return &process{Perfetto: p, id: p.processes}
}

// A process has lanes, since the slices of one must nest, and workers, folded spans
// and async work overlap.
type process struct {
	cycle.Discard
	*Perfetto
	id int
	// free is when each lane's last slice ends.
	free []time.Duration
}

// maxLanes is more than the calls that can be open at once.
const maxLanes = 8192

func (p *process) Header(h *cycle.Header) error {
	if p.origin.IsZero() {
		p.origin = h.Start.Time
	}
	p.write(traceEvent{Name: "process_name", Type: "M", Process: p.id, Args: eventArgs{Tags: cycle.Tags{Name: fmt.Sprintf("%s, pid %d", h.Profile, h.Process.PID)}}})
	return p.err
}

func (p *process) Cycle(c *cycle.Cycle) error {
	return p.tree(c.Root, c.Start, eventArgs{Number: &c.Number, Verdict: c.Verdict})
}

func (p *process) Async(a *cycle.Async) error {
	return p.tree(a.Root, a.Start, eventArgs{Number: &a.Number})
}

func (p *process) Stuck(s *cycle.Stuck) error {
	return p.tree(s.Root, s.Start, eventArgs{Number: s.Number, Verdict: s.Verdict})
}

func (p *process) tree(root *cycle.Span, start cycle.Time, args eventArgs) error {
	origin := start.Sub(p.origin)
	p.slice(root, origin, p.lane(origin+root.Offset, origin+root.End()), args)
	return p.err
}

// lane books the first that is free.
func (p *process) lane(from, to time.Duration) int {
	i := slices.IndexFunc(p.free, func(free time.Duration) bool { return free <= from })
	if i < 0 && len(p.free) < maxLanes {
		p.free = append(p.free, to)
	}
	if i < 0 {
		i = len(p.free) - 1
	}
	p.free[i] = to
	return i + 1
}

func (p *process) slice(s *cycle.Span, origin time.Duration, lane int, args eventArgs) {
	args.Tags, args.Function, args.Count, args.Duration, args.Sampled, args.Ended = s.Tags, s.Function, s.Count, s.Duration, s.Sampled, s.Ended
	p.write(traceEvent{
		Name: strings.TrimSpace(s.Title() + " " + s.Name), Category: s.Level, Type: "X", Process: p.id, Lane: lane,
		Start: float64(origin+s.Offset) / 1000, Duration: float64(s.End()-s.Offset) / 1000, Args: args,
	})
	free := s.Offset
	for _, c := range slices.SortedStableFunc(slices.Values(s.Children), func(a, b *cycle.Span) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if c.Offset >= free {
			free = c.End()
			p.slice(c, origin, lane, eventArgs{})
		} else {
			p.slice(c, origin, p.lane(origin+c.Offset, origin+c.End()), eventArgs{})
		}
	}
}
