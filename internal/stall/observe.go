package stall

import (
	"slices"
	"time"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/memory"
)

// An observation is what a goroutine was doing at one moment.
type observation struct {
	memory.State
	cause      cycle.Cause
	waitReason string
	worker     bool
	// stack is that of a goroutine on no CPU, if it could be read. Its functions are
	// split at the root.
	stack        memory.Stack
	inner, outer []string
	inCycle      bool
	// threadID is the target's own id for the thread that the goroutine is on, or 0 if
	// there is none or it could not be read.
	threadID int
	thread   threadReading
}

// owns reports whether a sample was taken on this goroutine's stack.
func (o *observation) owns(sample memory.Stack) bool {
	return o.Low <= sample.Top && sample.Top <= o.High
}

// observe reads a goroutine. Of one that is on a thread, it tells only the state.
func (s *Sampler) observe(g memory.Goroutine) (o observation, alive bool) {
	for range 3 { // it may move while it is read
		o = observation{State: s.State(g.G), cause: cycle.Running}
		alive = o.ID == g.ID && o.Alive()
		if !alive || o.OnThread() {
			return o, alive
		}
		if calls, ok := s.ParkedStack(&o.State); ok {
			o.stack = calls
			o.inner, o.outer, o.inCycle = s.split(s.functions(calls.Calls))
			break
		}
	}
	o.cause = s.classify(&o.State, o.inner)
	o.waitReason = s.WaitReason(&o.State)
	return o, true
}

// A followedThread is one that a watched goroutine is on.
type followedThread struct {
	latest threadReading
	// sampled is set if its stacks are being taken. Its times are read even if not.
	sampled bool
}

// follow reads the thread of a goroutine that is on one, and starts to sample it unless the period is 0.
func (s *Sampler) follow(o *observation, now bpf.Ktime, period time.Duration) {
	if !o.OnThread() {
		return
	}
	ownID := s.threadOf(o)
	if ownID == 0 {
		return
	}
	reading, ok := s.readThread(ownID, now)
	if !ok {
		return
	}
	o.threadID, o.thread = ownID, reading
	if s.followed[ownID] == nil {
		sampled := period > 0 && s.Probes.Follow(reading.ID, period) == nil
		s.followed[ownID] = &followedThread{latest: reading, sampled: sampled}
		if sampled {
			s.setupCost += openHits * s.Hit
		}
	}
	if reading.State != 'R' && s.State(o.G) == o.State {
		o.cause = causeOfThreadState(reading.State)
	}
}

// threadOf returns the target's own id for a goroutine's thread, or 0.
func (s *Sampler) threadOf(o *observation) int {
	if o.M == 0 {
		return 0
	}
	return max(int(int32(s.Word(o.M+uint64(s.Runtime.ThreadID)))), 0)
}

// readThread reads a followed thread only once for each moment.
func (s *Sampler) readThread(ownID int, now bpf.Ktime) (threadReading, bool) {
	followed := s.followed[ownID]
	if followed != nil && followed.latest.at == now {
		return followed.latest, true
	}
	thread, err := s.Threads.Thread(ownID)
	if err != nil {
		return threadReading{}, false
	}
	reading := threadReading{Thread: thread, at: now, steal: s.Threads.Steal(thread.CPU)}
	if followed != nil {
		followed.latest = reading
	}
	return reading, true
}

// readAgain returns a new reading of an observation's thread, or the zero reading. Its
// steal is that of the same CPU as before, so that the two can be compared.
func (s *Sampler) readAgain(o *observation, now bpf.Ktime) threadReading {
	if o.threadID == 0 {
		return threadReading{}
	}
	reading, _ := s.readThread(o.threadID, now)
	reading.steal = s.Threads.Steal(o.thread.CPU)
	return reading
}

// releaseThreadsExcept stops following the threads that none of some goroutines is on.
func (s *Sampler) releaseThreadsExcept(keep []observation) {
	for ownID, thread := range s.followed {
		if slices.ContainsFunc(keep, func(o observation) bool { return o.threadID == ownID }) {
			continue
		}
		if thread.sampled {
			s.Probes.Release(thread.latest.ID)
		}
		delete(s.followed, ownID)
	}
}
