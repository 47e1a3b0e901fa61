package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/state"
)

const (
	// recentFor is the time that the recent split covers.
	recentFor = 10 * time.Second
	// longestLook is the most that one look may stand for. Past it, probe itself was held up.
	longestLook = 3 * time.Second
	// backlogEvery is the time between two points of the backlog, and maxBacklog bounds those of one summary.
	backlogEvery, maxBacklog = time.Second, 600
	// maxHotspots bounds the places at which a goroutine has been seen.
	maxHotspots = 256
)

// A LoadMeter adds up looks at the scheduler.
type LoadMeter struct {
	// hasBindings is set if the scheduler has bindings to look at.
	hasBindings bool
	lookedAt    time.Time
	whole       split
	// recent holds what each of the latest looks stood for.
	recent []part

	// counts has the waiting requests of the latest snapshot, by status. It is nil if that is not known.
	counts   map[cycle.Status]int64
	latest   cycle.Backlog
	backlog  []cycle.Backlog
	channels []*channel
	process  processMeter

	// bindings is nil before they have been looked at.
	bindings    *cycle.BindingTotals
	nextOverdue time.Time
	pause       time.Duration
}

// NewLoadMeter returns a meter for the time from start on.
func NewLoadMeter(start time.Time, hasBindings bool) *LoadMeter {
	return &LoadMeter{hasBindings: hasBindings, lookedAt: start}
}

// A part is the time that one look stands for.
type part struct {
	at     time.Time
	length time.Duration
	use    cycle.Use
	// cpuWait is the part of a running time in which the thread had no CPU.
	cpuWait                   time.Duration
	blocker                   cycle.Hotspot
	slowBinding, eventsBehind bool
}

type split struct {
	cycle.Split
	blockers hotspots
}

func (s *split) add(p *part) {
	if s.Uses == nil {
		s.Uses = map[cycle.Use]time.Duration{}
	}
	s.Duration += p.length
	s.Looks++
	s.Uses[p.use] += p.length - p.cpuWait
	if p.cpuWait > 0 {
		s.Uses[cycle.UseCPUWait] += p.cpuWait
	}
	if p.use == cycle.UseBlocked {
		s.blockers.add(p.blocker, p.length)
	}
	if p.slowBinding {
		s.SlowBinding += p.length
	}
	if p.eventsBehind {
		s.EventsBehind += p.length
	}
}

func (s *split) result() cycle.Split {
	result := s.Split
	result.Uses = maps.Clone(s.Uses)
	result.Blocker = s.blockers.commonest()
	return result
}

// hotspots holds the time for which a goroutine was seen in each place. The keys have no time of their own.
type hotspots map[cycle.Hotspot]time.Duration

func (all *hotspots) add(h cycle.Hotspot, d time.Duration) {
	if *all == nil {
		*all = hotspots{}
	}
	_, known := (*all)[h]
	hasRoom := known || len(*all) < maxHotspots
	if h.Cause != "" && hasRoom {
		(*all)[h] += d
	}
}

func (all *hotspots) commonest() (best *cycle.Hotspot) {
	for h, d := range *all {
		h.Time = d
		if best == nil || cmp.Or(cmp.Compare(d, best.Time), cmp.Compare(best.Function, h.Function)) > 0 {
			best = &h
		}
	}
	return best
}

// SetSnapshot takes the counts that the lengths alone do not give.
func (m *LoadMeter) SetSnapshot(s *state.Snapshot) {
	m.counts = nil
	if s.Gaps != 0 {
		return
	}
	m.counts = map[cycle.Status]int64{}
	for _, status := range s.Statuses {
		m.counts[status] = 0
	}
	for _, e := range s.Entries {
		if !e.OnlyAskedFor && !e.InCall && e.Status != "" {
			m.counts[e.Status]++
		}
	}
}

// Add takes the next look.
func (m *LoadMeter) Add(look *Look) {
	p := part{at: look.Time, length: max(look.Time.Sub(m.lookedAt), 0), use: look.Loop.Use, blocker: look.Loop.Blocker}
	m.lookedAt = look.Time
	isLate := p.length > longestLook
	if look.Bindings != nil {
		m.addBindings(look.Bindings, look.Time)
	}
	p.eventsBehind = m.addChannels(look, p.length) && !isLate
	p.slowBinding = m.open() != nil && m.open().Age >= cycle.SlowBinding && !isLate
	m.addBacklog(look)
	if look.Process != nil {
		m.process.add(*look.Process, look.Time)
	}
	switch {
	case isLate:
		p.use = cycle.UseUnknown
	case p.use == cycle.UseNoWork:
		p.use = m.whileWaiting(&p, look)
	case p.use == cycle.UseRunning:
		p.cpuWait = time.Duration(look.Loop.CPUWait * float64(p.length))
	}
	m.whole.add(&p)
	isOld := func(p part) bool { return look.Time.Sub(p.at) >= recentFor }
	m.recent = slices.DeleteFunc(append(m.recent, p), isOld)
}

// whileWaiting says what else went on while the loop waited for work.
func (m *LoadMeter) whileWaiting(p *part, look *Look) cycle.Use {
	hasEvents := slices.ContainsFunc(look.Lengths.Channels, func(c state.Channel) bool { return c.Length > 0 })
	bindingsKnown := !m.hasBindings || m.open() != nil && m.open().InFlight.Kind == cycle.Exact
	switch {
	case p.slowBinding:
		return cycle.UseSlowBinding
	case hasEvents:
		return cycle.UseEvents
	case m.latest.Requests[cycle.StatusBinding] > 0:
		return cycle.UseBinding
	case m.latest.Waiting() > 0:
		return cycle.UseUnplaced
	case m.latest.HasQueue() && bindingsKnown:
		return cycle.UseIdle
	default:
		return cycle.UseNoWork
	}
}

func (m *LoadMeter) addBacklog(look *Look) {
	b := cycle.Backlog{Time: cycle.Time{Time: look.Time}, Requests: maps.Clone(look.Lengths.Requests)}
	if b.Requests == nil && look.HasRoot {
		b.Requests = maps.Clone(m.counts)
	}
	// The lengths count the gated requests as parked.
	gated, mayBeGated := m.counts[cycle.StatusGated]
	_, isApart := b.Requests[cycle.StatusGated]
	if mayBeGated && !isApart && b.Requests != nil {
		b.Requests[cycle.StatusGated] = min(gated, b.Requests[cycle.StatusParked])
		b.Requests[cycle.StatusParked] -= b.Requests[cycle.StatusGated]
	}
	if open := m.open(); open != nil && open.InFlight.Known() && b.Requests != nil {
		b.Requests[cycle.StatusBinding] = int64(open.InFlight.Value)
	}
	for _, c := range look.Lengths.Channels {
		if b.Events == nil {
			b.Events = map[string]int64{}
		}
		b.Events[c.Name] = c.Length
	}
	m.latest = b
	n := len(m.backlog)
	if n == 0 || n < maxBacklog && look.Time.Sub(m.backlog[n-1].Time.Time) >= backlogEvery {
		m.backlog = append(m.backlog, b)
	}
}

// Load describes the time so far, with the latest point of the backlog. It is nil before the first look.
func (m *LoadMeter) Load() *cycle.Load {
	if m.whole.Looks == 0 {
		return nil
	}
	var recent split
	for i := range m.recent {
		recent.add(&m.recent[i])
	}
	l := &cycle.Load{Split: m.whole.result(), Recent: recent.result(), Backlog: []cycle.Backlog{m.latest}}
	l.Process = m.process.result()
	for _, c := range m.channels {
		l.Channels = append(l.Channels, c.result())
	}
	if m.bindings != nil {
		l.Bindings = new(*m.bindings)
		l.Bindings.Slow = maps.Clone(m.bindings.Slow)
	}
	return l
}

// Summarize is like Load, with all points of the backlog since the previous call.
func (m *LoadMeter) Summarize() *cycle.Load {
	l := m.Load()
	if l != nil {
		isLatest := func(b cycle.Backlog) bool { return b.Time.Equal(m.latest.Time.Time) }
		l.Backlog = append(slices.DeleteFunc(m.backlog, isLatest), m.latest)
		m.backlog = nil
	}
	return l
}

// HeldUp divides the time of the last few seconds in which the loop had work. It returns the shares
// for which its thread waited for a CPU, for which it waited for a thread, and for which it was blocked.
func (m *LoadMeter) HeldUp() (waiting, runnable, blocked float64) {
	var all float64
	for i := range m.recent {
		p := &m.recent[i]
		switch p.use {
		case cycle.UseRunning:
			waiting += p.cpuWait.Seconds()
		case cycle.UseCPUWait:
			runnable += p.length.Seconds()
		case cycle.UseBlocked:
			blocked += p.length.Seconds()
		default:
			continue
		}
		all += p.length.Seconds()
	}
	// The prior, in seconds, keeps one or two looks that happen to find a wait from giving a large share.
	const prior = 0.5
	return waiting / (all + prior), runnable / (all + prior), blocked / max(all, 1e-9)
}
