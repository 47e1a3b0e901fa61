// Package agent is the service: it finds the schedulers on a host, and traces each
// from its start to its end.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schedprobe/schedprobe/internal/attach"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/privilege"
	"github.com/schedprobe/schedprobe/internal/target"
	"github.com/schedprobe/schedprobe/internal/tracer"
)

// A Service scans the host's processes, and traces every scheduler that its Config's
// Choice allows. Call Prepare, and then Run.
type Service struct {
	// Config is that of each attachment, whose notices go to Log.
	Config attach.Config
	Log    *slog.Logger
	// Outputs returns the outputs for a new attachment.
	Outputs func() []cycle.Output
	// Failed is told of a scheduler that cannot be traced, each time that it is tried.
	Failed func(pid int, path string, err error)

	detector detector
	planning lease
	// examining is held for each process whose binary is being read, and tracing for each that is traced.
	examining, tracing semaphore
	lastScan           atomic.Pointer[time.Time]
	saidUnreadable     bool
}

// A trackedProcess is what is known of a process, for as long as it runs one executable.
type trackedProcess struct {
	path string
	// busy is set while a goroutine examines or traces it. Only that goroutine touches the fields below.
	busy atomic.Bool
	// nextTry is when to try it next. It is zero for a process that is no scheduler.
	nextTry    time.Time
	retryPause time.Duration
}

func (t *trackedProcess) isDue(now time.Time) bool {
	return !t.busy.Load() && !t.nextTry.IsZero() && !now.Before(t.nextTry)
}

const (
	scanEvery = 250 * time.Millisecond
	// maxTargets is more schedulers than a host runs.
	maxTargets = 8
	// maxExamining bounds the threads that file systems can hang.
	maxExamining = 256
	// A scheduler that cannot be traced is tried again after a pause that doubles.
	firstRetryPause, longestRetryPause = time.Second, 10 * time.Minute
)

// Prepare fails if no scheduler at all could be traced with this Config on this host.
func (f *Service) Prepare() error {
	if err := f.Config.LoadProfiles(); err != nil {
		return err
	}
	f.Config.Service = true
	f.detector = newDetector(f.Config.Choice)
	f.planning = newLease(2 * attach.PlanningCap.CPU)
	f.examining = make(semaphore, maxExamining)
	f.tracing = make(semaphore, maxTargets)
	_, err := tracer.DetectFeatures(f.Config.Tracer)
	return err
}

// LastScan returns when the processes were last scanned, or nil if they never were.
func (f *Service) LastScan() *time.Time { return f.lastScan.Load() }

// Run returns once ctx has ended, and every attachment with it.
func (f *Service) Run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	tracked := map[int]*trackedProcess{}
	for err == nil && ctx.Err() == nil {
		err = f.scan(ctx, tracked)
		select {
		case <-ctx.Done():
		case <-time.After(scanEvery):
		}
	}
	cancel()
	// Once all of these are held here, no attachment is left and none can begin.
	for range maxTargets {
		f.tracing.acquire()
	}
	return err
}

// scan forgets the processes that have ended, and starts a goroutine for each that is due.
func (f *Service) scan(ctx context.Context, tracked map[int]*trackedProcess) error {
	all, unreadable, err := target.List()
	if err != nil {
		return err
	}
	f.noteUnreadable(unreadable)
	paths := make(map[int]string, len(all))
	for _, p := range all {
		paths[p.PID] = p.Path
	}
	for pid, t := range tracked {
		if paths[pid] != t.path && !t.busy.Load() {
			delete(tracked, pid)
		}
	}
	now := time.Now()
	for _, p := range all {
		if tracked[p.PID] == nil && f.detector.isChosen(p) {
			tracked[p.PID] = &trackedProcess{path: p.Path, nextTry: now}
		}
		t := tracked[p.PID]
		if t == nil || !t.isDue(now) {
			continue
		}
		if f.examining.tryAcquire() {
			t.busy.Store(true)
			go f.follow(ctx, p, t)
		}
	}
	f.lastScan.Store(&now)
	return nil
}

func (f *Service) noteUnreadable(processes int) {
	if processes == 0 || f.saidUnreadable || privilege.Ptrace.Held() {
		return
	}
	f.saidUnreadable = true
	Logger(f.Log)(diag.Notice{
		Warning: true,
		Text:    fmt.Sprintf("probe lacks permission to inspect %d processes, and may miss a scheduler", processes),
		Fix:     privilege.Fix(privilege.Ptrace),
	})
}

// follow traces a process if it is a scheduler, and then decides when to try it again.
func (f *Service) follow(ctx context.Context, p target.ProcessEntry, t *trackedProcess) {
	defer t.busy.Store(false)
	log := f.Log.With("pid", p.PID)
	mayBeScheduler, err := f.examineAndTrace(ctx, p, log)
	switch {
	case !mayBeScheduler || ctx.Err() != nil:
		t.nextTry = time.Time{}
	case err == nil:
		// If the process is still there, it has started its program anew.
		t.nextTry, t.retryPause = time.Now(), 0
	default:
		t.retryPause = min(max(2*t.retryPause, firstRetryPause), longestRetryPause)
		t.nextTry = time.Now().Add(t.retryPause)
		if p.StillRuns() { // a process that has exited is no failure
			Logger(log.With("retry", t.retryPause))(diag.Warning(err))
			f.Failed(p.PID, p.Path, err)
		}
	}
}

// examineAndTrace releases f.examining, which the caller has acquired. It recovers from a
// panic, since what one process's binary or memory does to the code that reads them must
// not end the tracing of the others.
func (f *Service) examineAndTrace(
	ctx context.Context, p target.ProcessEntry, log *slog.Logger,
) (mayBeScheduler bool, err error) {
	doneExamining := sync.OnceFunc(f.examining.release)
	defer doneExamining()
	defer func() {
		if fault := recover(); fault != nil {
			log.Error("probe hit an internal error; please report it as a bug", "fault", fault, "stack", string(debug.Stack()))
			mayBeScheduler, err = true, fmt.Errorf("trace pid %d: %v", p.PID, fault)
		}
	}()
	isScheduler, err := f.detector.isScheduler(p, log)
	if err != nil {
		return true, err
	}
	if !isScheduler {
		return false, nil
	}
	doneExamining()
	return true, f.trace(ctx, p.PID, log)
}

func (f *Service) trace(ctx context.Context, pid int, log *slog.Logger) error {
	if !f.tracing.tryAcquire() {
		return &diag.Error{
			Step:  fmt.Sprintf("trace pid %d", pid),
			Cause: fmt.Errorf("%d schedulers are traced already, which is the agent's limit", maxTargets),
			Fix:   "use --name to choose which schedulers the agent traces",
		}
	}
	defer f.tracing.release()
	config := f.Config
	config.PID, config.Name, config.Notify = pid, "", Logger(log)
	a, err := f.open(config)
	if err != nil {
		return err
	}
	defer a.Close()
	s, err := a.Run(ctx, f.Outputs())
	if s != nil {
		log.Info("detached", "cycles", s.Cycles, "kept", s.Kept, "dropped", s.Dropped, "lostEvents", s.LostEvents)
	}
	return err
}

func (f *Service) open(c attach.Config) (*attach.Attachment, error) {
	release := f.planning.acquire()
	defer release()
	return attach.Open(c)
}
