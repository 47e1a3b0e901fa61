package attach

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/lifecycle"
	"github.com/schedprobe/schedprobe/internal/memory"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/stall"
	"github.com/schedprobe/schedprobe/internal/state"
	"github.com/schedprobe/schedprobe/internal/target"
)

const (
	// lookEvery is the mean time between two looks. Each pause is drawn at random, so that
	// the looks do not fall into step with a timer of the scheduler.
	lookEvery = 125 * time.Millisecond
	// pauseFactor sets the pause after a piece of work, as a multiple of the time that the work took.
	pauseFactor = 250
	// maxLooks bounds the looks that wait for the session.
	maxLooks = 1024
)

// A stateMonitor is the session.StateMonitor of a real process. Its goroutine looks at the
// scheduler several times a second, and lists what waits as often as that is cheap.
type stateMonitor struct {
	sampler *stall.Sampler
	// reader is nil if the profile names no state.
	reader   *state.Reader
	channels []plan.Channel
	wanted   string
	process  *target.Process
	// cycleGoroutine is the goroutine that was last known to run a cycle. The session's goroutine sets it.
	cycleGoroutine atomic.Pointer[memory.Goroutine]
	// waiting is what the latest look has shown to wait, or nil if that is not known.
	waiting atomic.Pointer[cycle.Waiting]

	stop, done chan struct{}
	mu         sync.Mutex
	readings   lifecycle.Readings

	// The rest is for the monitor's own goroutine, and after that has ended for Finish.
	loop                         memory.Goroutine
	readers                      map[string]memory.Goroutine
	search, root, list, bindings pacer
	processTotals, goroutines    pacer
	bindingsAt                   time.Time
	listed, inFlight             cycle.Figure
}

// A pacer spaces out one kind of work, so that it takes a small share of a core.
type pacer struct {
	// The time between two turns lies between these.
	shortest, longest time.Duration
	next              time.Time
}

// run does the work if it is due, or is forced.
func (p *pacer) run(force bool, work func()) {
	start := time.Now()
	if force || !start.Before(p.next) {
		work()
		p.next = time.Now().Add(min(max(p.shortest, pauseFactor*time.Since(start)), p.longest))
	}
}

// start begins to read. If asked to, it returns only once the first reading is done.
func (m *stateMonitor) start(awaitFirst bool) {
	m.stop, m.done = make(chan struct{}), make(chan struct{})
	m.readers = map[string]memory.Goroutine{}
	m.search = pacer{shortest: time.Second, longest: time.Minute}
	m.root, m.list = m.search, m.search
	m.bindings = pacer{longest: 2 * time.Second}
	m.processTotals = pacer{shortest: 2 * time.Second, longest: 5 * time.Second}
	m.goroutines = pacer{shortest: 4 * time.Second, longest: 5 * time.Minute}
	m.bindingsAt = time.Now()
	if awaitFirst {
		m.read(false)
	}
	go func() {
		defer close(m.done)
		for {
			m.read(false)
			select {
			case <-m.stop:
				return
			case <-time.After(lookEvery/2 + rand.N(lookEvery)):
			}
		}
	}()
}

// close ends the monitor's goroutine. It may be called again.
func (m *stateMonitor) close() {
	select {
	case <-m.stop:
	default:
		close(m.stop)
	}
	<-m.done
}

// Take implements session.StateMonitor.
func (m *stateMonitor) Take() (r lifecycle.Readings) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, m.readings = m.readings, r
	return r
}

// Finish implements session.StateMonitor.
func (m *stateMonitor) Finish(isGone bool) lifecycle.Readings {
	m.close()
	if !isGone {
		m.read(true)
	}
	r := m.Take()
	r.Final = true
	return r
}

// read takes one look and, if that is due, a snapshot.
func (m *stateMonitor) read(final bool) {
	look := lifecycle.Look{Loop: m.lookAtLoop()}
	var snapshot *state.Snapshot
	if m.reader != nil {
		m.readLengths(&look, final)
	}
	if look.HasRoot {
		m.list.run(final, func() { snapshot = m.takeSnapshot() })
		m.bindings.run(final, func() { look.Bindings = m.lookAtBindings() })
		look.Readers = m.lookAtReaders(look.Lengths.Channels)
	}
	m.processTotals.run(final, func() { look.Process = m.lookAtProcess(final) })
	look.Time = time.Now()
	m.noteWaiting(&look)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.readings.Snapshot = cmp.Or(snapshot, m.readings.Snapshot)
	if len(m.readings.Looks) < maxLooks {
		m.readings.Looks = append(m.readings.Looks, look)
	}
}

// readLengths paces only the search for a root that is missing, which reads every goroutine.
func (m *stateMonitor) readLengths(look *lifecycle.Look, final bool) {
	m.root.run(final, func() {
		lengths, err := m.reader.Lengths()
		look.Lengths, look.HasRoot = lengths, err == nil
	})
	if look.HasRoot {
		m.root.next = time.Time{}
	}
}

func (m *stateMonitor) takeSnapshot() *state.Snapshot {
	s, err := m.reader.List(m.wanted)
	if err != nil {
		return nil
	}
	waiting := 0
	for _, e := range s.Entries {
		if !e.OnlyAskedFor && !e.InCall {
			waiting++
		}
	}
	m.listed = cycle.Seen(waiting, s.Gaps)
	return s
}

func (m *stateMonitor) lookAtLoop() lifecycle.LoopLook {
	if m.process.Stopped() {
		return lifecycle.LoopLook{Use: cycle.UseStopped}
	}
	if g := m.cycleGoroutine.Swap(nil); g != nil {
		m.loop = *g
	}
	functions := slices.Concat(m.sampler.Cycle, m.sampler.Loop, m.sampler.Idle)
	g := m.quickLook(&m.loop, functions)
	switch {
	case g == nil || g.Cause == cycle.Unknown:
		return lifecycle.LoopLook{Use: cycle.UseUnknown}
	case g.AwaitsWork:
		return lifecycle.LoopLook{Use: cycle.UseNoWork}
	case g.Cause == cycle.Running:
		return lifecycle.LoopLook{Use: cycle.UseRunning, CPUWait: g.CPUWait}
	case g.Cause == cycle.CPUWait, g.CPUWait > 0.5: // The second is a system call whose thread mostly has no CPU.
		return lifecycle.LoopLook{Use: cycle.UseCPUWait}
	default:
		return lifecycle.LoopLook{Use: cycle.UseBlocked, Blocker: g.Hotspot()}
	}
}

// quickLook looks at a goroutine. If that has ended, it first searches for another in one of some functions.
func (m *stateMonitor) quickLook(g *memory.Goroutine, functions []string) *stall.QuickLook {
	seen := m.sampler.QuickLook(*g)
	if seen == nil && len(functions) > 0 {
		m.search.run(false, func() {
			if found, ok := m.sampler.FindParked(functions, time.Now().Add(state.MaxTime)); ok {
				*g = found
				seen = m.sampler.QuickLook(found)
			}
		})
	}
	return seen
}

// lookAtReaders says where the reader of each channel is that has events waiting.
func (m *stateMonitor) lookAtReaders(channels []state.Channel) (places map[string]cycle.Hotspot) {
	for _, c := range channels {
		if c.Length == 0 {
			continue
		}
		planned := m.channels[slices.IndexFunc(m.channels, func(p plan.Channel) bool { return p.Name == c.Name })]
		reader := m.readers[c.Name]
		if seen := m.quickLook(&reader, planned.Readers); seen != nil {
			if places == nil {
				places = map[string]cycle.Hotspot{}
			}
			places[c.Name] = seen.Hotspot()
			m.readers[c.Name] = reader
		}
	}
	return places
}

func (m *stateMonitor) lookAtBindings() *lifecycle.BindingsLook {
	open, inFlight := m.reader.Bindings()
	m.inFlight = inFlight
	if !inFlight.Known() {
		return nil
	}
	look := &lifecycle.BindingsLook{InFlight: inFlight, Open: open, SincePrevious: time.Since(m.bindingsAt)}
	m.bindingsAt = time.Now()
	if len(open) > 0 && time.Since(open[0].Since) >= cycle.SlowBinding {
		if seen := m.sampler.QuickLook(open[0].Goroutine); seen != nil {
			look.Stack = seen.Stack()
		}
	}
	return look
}

func (m *stateMonitor) noteWaiting(look *lifecycle.Look) {
	w := cycle.Waiting{Requests: m.listed.Value > 0, Bindings: m.inFlight.Value > 0}
	if look.Lengths.Requests != nil {
		w.Requests = (&cycle.Backlog{Requests: look.Lengths.Requests}).Waiting() > 0
	}
	w.Events = slices.ContainsFunc(look.Lengths.Channels, func(c state.Channel) bool { return c.Length > 0 })
	isKnown := look.HasRoot && (look.Lengths.Requests != nil || m.listed.Kind == cycle.Exact)
	if isKnown || w != (cycle.Waiting{}) {
		m.waiting.Store(&w)
	} else {
		m.waiting.Store(nil)
	}
}
