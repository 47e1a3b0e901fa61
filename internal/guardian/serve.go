package guardian

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/schedprobe/schedprobe/bpf"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// Serve is the guardian's part. It returns when probe has closed its pipe or died, and every link is closed.
func Serve(stdin io.Reader, stdout io.Writer) error {
	// A signal that ended this process in the middle of a link's system call could leak breakpoints.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGTSTP)
	// pkill and killall match this name, so one that is aimed at probe spares the guardian.
	_ = os.WriteFile("/proc/self/comm", []byte("guardian"), 0)

	requests, replies := json.NewDecoder(stdin), json.NewEncoder(stdout)
	var settings Settings
	if err := requests.Decode(&settings); err != nil {
		const fix = "do not run this command yourself: probe runs it internally"
		return &diag.Error{Step: "read the guardian's settings", Cause: err, Fix: fix}
	}
	h, alarms, err := inherit(settings)
	_ = replies.Encode(reply{Failure: failureOf(err)}) // If probe has died, the next read says so.
	if err != nil {
		return err
	}
	go h.watchLease()
	go h.watchAlarms(alarms)
	for {
		var r request
		if requests.Decode(&r) != nil {
			h.closeAll()
			return nil
		}
		answer := h.handle(&r)
		// The last goroutine to start, which closes the hottest probes, then runs on this
		// thread. Another thread could wait milliseconds for a core.
		runtime.Gosched()
		_ = replies.Encode(answer)
	}
}

// inherit takes over the descriptors that probe has passed.
func inherit(s Settings) (*holder, *ringbuf.Reader, error) {
	var errs []error
	openMap := func(fd int) *ebpf.Map {
		m, err := ebpf.NewMapFromFD(fd)
		errs = append(errs, err)
		return m
	}
	openProgram := func(fd int) *ebpf.Program {
		p, err := ebpf.NewProgramFromFD(fd)
		errs = append(errs, err)
		return p
	}
	h := &holder{Settings: s, probe: openProgram(probeFD), clocks: map[int]io.Closer{}, parent: os.Getppid()}
	if s.Samples {
		h.tick, h.wake = openProgram(tickFD), openProgram(wakeFD)
	}
	section, alarms, cookies := openMap(leaseFD), openMap(alarmsFD), openMap(cookiesFD)
	if err := errors.Join(errs...); err != nil {
		return nil, nil, err
	}
	target := uprobe.Target{PID: s.PID, Exe: os.NewFile(exeFD, "the executable")}
	h.attacher = uprobe.NewAttacher(s.Method, target, cookies)
	h.alarms = alarms

	reader, readerErr := ringbuf.NewReader(alarms)
	lease, leaseErr := MapLease(section)
	killTimer, timerErr := newKillTimer(s.Length)
	if err := cmp.Or(readerErr, leaseErr, timerErr); err != nil {
		return nil, nil, err
	}
	h.lease = lease
	h.killTimer = killTimer
	return h, reader, markDeathIn(&lease.shared.Owner)
}

func (h *holder) handle(r *request) reply {
	h.mu.Lock()
	defer h.mu.Unlock()
	var err error
	switch {
	case r.Arm != nil:
		err = h.arm(r.Arm)
	case r.Waker != nil:
		err = h.setWaker(*r.Waker)
	case r.Clock != nil:
		err = h.setClock(r.Clock)
	case r.Clear != nil:
		err = h.clear(r.Clear)
	default:
		h.closing.Wait()
	}
	// probe could not renew the lease while it waited for this.
	h.lease.extend(bpf.Now() + bpf.Ktime(h.Length))
	h.setKillTimer()
	return reply{Gate: h.lease.Gate(), Failure: failureOf(err)}
}
