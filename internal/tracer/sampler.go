package tracer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cilium/ebpf/ringbuf"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/guardian"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// A Sampler takes the stacks of running threads of a Tracer's target.
type Sampler struct {
	// ClockErr, unless it is nil, says why perf events are refused, so that Follow fails.
	ClockErr error

	tracer  *Tracer
	objects bpf.SamplerObjects
	reader  *ringbuf.Reader
	record  ringbuf.Record
	// idleClock is a perf event that never counts, or nil. It is kept open because opening the
	// first such event waits some tens of milliseconds for an RCU grace period.
	idleClock io.Closer
}

// LoadSampler puts the sampling programs into the kernel. It attaches nothing.
func (t *Tracer) LoadSampler() (*Sampler, error) {
	s := &Sampler{tracer: t}
	if err := s.load(); err != nil {
		s.Close()
		return nil, fmt.Errorf("load the sampler: %w", explainLoad(err))
	}
	t.sampler = s
	return s, nil
}

func (s *Sampler) load() error {
	spec, err := bpf.LoadSampler()
	if err != nil {
		return err
	}
	spec.Programs[bpf.SamplerProgWake].AttachType = s.tracer.method.AttachType()
	if err := load(spec, &s.objects); err != nil {
		return err
	}
	if err := cmp.Or(checkFrames(s.objects.Tick), checkFrames(s.objects.Wake)); err != nil {
		return err
	}
	s.reader, err = ringbuf.NewReader(s.objects.Samples)
	if err != nil {
		return err
	}
	clock, err := uprobe.OpenClock(os.Getpid(), 0)
	if err != nil {
		s.ClockErr = diag.WithFix(err, paranoidFix)
		return nil
	}
	s.idleClock = clock
	return nil
}

// Follow samples a thread once in every period of its CPU time, until Release or the end of the lease.
func (s *Sampler) Follow(thread int, period time.Duration) error {
	switch {
	case s.ClockErr != nil:
		return s.ClockErr
	case s.tracer.guardian == nil:
		return guardian.ErrDied
	default:
		return s.tracer.guardian.SetClock(thread, period)
	}
}

// Release stops the samples of a thread.
func (s *Sampler) Release(thread int) { _ = s.Follow(thread, 0) } // If that fails, there are none.

// PlaceWakers places probes at the entries of some functions, and at no others. Await says whose calls they sample.
func (s *Sampler) PlaceWakers(entries ...gobin.FileOffset) error {
	t := s.tracer
	switch {
	case t.guardian == nil:
		return guardian.ErrDied
	case len(entries) > 0 && !t.QuickDetach():
		return errors.New("perf uprobes cannot be removed in time")
	}
	var offsets []uint64
	for _, entry := range entries {
		offsets = append(offsets, uint64(entry))
	}
	return t.guardian.SetWaker(offsets)
}

// Await makes the wakers' probes sample only the calls whose first argument is g, or points
// into the lockBytes bytes at lock.
func (s *Sampler) Await(g, lock, lockBytes uint64) {
	// These are mapped memory of the right size, so no write can fail.
	_ = s.objects.LockBytes.Set(uint64(0))
	_ = s.objects.Awaited.Set(g)
	_ = s.objects.LockStart.Set(lock)
	_ = s.objects.LockBytes.Set(lockBytes)
}

// Drain hands over the samples so far, each valid only during the call.
func (s *Sampler) Drain(handle func(*bpf.SamplerSample)) {
	const most = 256 // This is more than the ring holds.
	for i := 0; i < most && s.reader.AvailableBytes() > 0; i++ {
		s.reader.SetDeadline(time.Now())
		if err := s.reader.ReadInto(&s.record); err == nil {
			handle(bpf.Sample(s.record.RawSample))
		}
	}
}

// Hits returns how often a clock has ticked, and how often the waker's probe was hit.
func (s *Sampler) Hits() (ticks, wakes uint64) {
	// Both are mapped memory of the right size, so neither read can fail.
	_ = s.objects.Ticks.Get(&ticks)
	_ = s.objects.WakeHits.Get(&wakes)
	return ticks, wakes
}

// Close releases the programs. The guardian stops the sampling, when the Tracer is closed.
func (s *Sampler) Close() {
	if s.reader != nil {
		_ = s.reader.Close()
	}
	if s.idleClock != nil {
		_ = s.idleClock.Close()
	}
	_ = s.objects.Close()
}
