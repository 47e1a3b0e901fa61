package tracer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
)

// A Sampler takes the stacks of running threads of a Tracer's target.
type Sampler struct {
	// Clockless, unless it is nil, says why perf events are refused, so that Follow fails.
	Clockless error

	tracer  *Tracer
	objects bpf.SamplerObjects
	reader  *ringbuf.Reader
	record  ringbuf.Record
	// clocks holds the perf event of each thread that is followed.
	clocks map[int]int
	// warm is an event that never counts. While there is none at all, opening one
	// waits some tens of milliseconds for an RCU grace period.
	warm  int
	waker link.Link
}

// LoadSampler puts the sampling programs into the kernel. It attaches nothing.
func (t *Tracer) LoadSampler() (*Sampler, error) {
	s := &Sampler{tracer: t, clocks: map[int]int{}, warm: -1}
	if err := s.load(); err != nil {
		s.Close()
		return nil, fmt.Errorf("load the sampler: %w", explainLoad(err))
	}
	return s, nil
}

func (s *Sampler) load() error {
	spec, err := bpf.LoadSampler()
	if err != nil {
		return err
	}
	spec.Programs[bpf.SamplerProgWake].AttachType = s.tracer.attachType()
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
	s.warm, err = openClock(os.Getpid(), 0)
	if err != nil {
		// Debian's and Ubuntu's kernels have levels of paranoia that CAP_PERFMON does not lift.
		const fix = "if the sysctl kernel.perf_event_paranoid is above 2, " +
			"lower it to 2 or give probe CAP_SYS_ADMIN; else allow that call in seccomp"
		s.Clockless = diag.WithFix(err, fix)
	}
	return nil
}

// openClock opens a thread's CPU clock, disabled. It asks for no call chain and no
// register, and ticks only in user code.
func openClock(thread int, period time.Duration) (int, error) {
	attr := unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Size:   uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample: uint64(period),
		Bits:   unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	fd, err := unix.PerfEventOpen(&attr, thread, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return fd, os.NewSyscallError("perf_event_open", err)
}

// Follow samples a thread once in every period of its CPU time, until Release.
func (s *Sampler) Follow(thread int, period time.Duration) error {
	if s.Clockless != nil {
		return s.Clockless
	}
	s.Release(thread)
	fd, err := openClock(thread, period)
	if err != nil {
		return err
	}
	s.clocks[thread] = fd
	if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_BPF, s.objects.Tick.FD()); err != nil {
		return err
	}
	return unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_ENABLE, 0)
}

// Release stops the samples of a thread.
func (s *Sampler) Release(thread int) {
	if fd, ok := s.clocks[thread]; ok {
		_ = unix.Close(fd)
		delete(s.clocks, thread)
	}
}

// AwaitWaker samples whoever passes a g to the function that is entered at an
// offset. A g of 0 removes the probe.
func (s *Sampler) AwaitWaker(entry gobin.FileOffset, g uint64) error {
	t := s.tracer
	if s.waker != nil {
		t.detach([]link.Link{s.waker})
		s.waker = nil
	}
	err := s.objects.Awaited.Set(g)
	if err != nil || g == 0 {
		return err
	}
	if !t.multi {
		return errors.New("perf uprobes cannot be removed in time")
	}
	options := link.UprobeMultiOptions{Addresses: []uint64{uint64(entry)}, PID: uint32(t.pid)}
	s.waker, err = t.exe.UprobeMulti(nil, s.objects.Wake, &options)
	return err
}

// Drain hands over the samples so far, each valid only during the call.
func (s *Sampler) Drain(handle func(*bpf.SamplerSample)) {
	const most = 256 // more than the ring holds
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

// Close stops all sampling.
func (s *Sampler) Close() {
	for thread := range s.clocks {
		s.Release(thread)
	}
	if s.reader != nil {
		_ = s.AwaitWaker(0, 0)
		_ = s.reader.Close()
	}
	_ = unix.Close(s.warm)
	_ = s.objects.Close()
}
