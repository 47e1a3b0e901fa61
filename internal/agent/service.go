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
	planning expiringLock
	// examining is held for each process whose binary is being read, and tracing for each that is traced.
	examining, tracing semaphore
	lastScan           atomic.Pointer[time.Time]
	warnedUnreadable   bool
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
func (s *Service) Prepare() error {
	if err := s.Config.LoadProfiles(); err != nil {
		return err
	}
	s.Config.Service = true
	s.detector = newDetector(s.Config.Choice)
	s.planning = newExpiringLock(2 * attach.PlanningCap.CPU)
	s.examining = make(semaphore, maxExamining)
	s.tracing = make(semaphore, maxTargets)
	_, err := tracer.DetectFeatures(s.Config.Tracer)
	return err
}

// LastScan returns when the processes were last scanned, or nil if they never were.
func (s *Service) LastScan() *time.Time { return s.lastScan.Load() }

// Run returns once ctx has ended, and every attachment with it.
func (s *Service) Run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	tracked := map[int]*trackedProcess{}
	for err == nil && ctx.Err() == nil {
		err = s.scan(ctx, tracked)
		select {
		case <-ctx.Done():
		case <-time.After(scanEvery):
		}
	}
	cancel()
	// Once all of these are held here, no attachment is left and none can begin.
	for range maxTargets {
		s.tracing.acquire()
	}
	return err
}

// scan forgets the processes that have ended, and starts a goroutine for each that is due.
func (s *Service) scan(ctx context.Context, tracked map[int]*trackedProcess) error {
	all, unreadable, err := target.List()
	if err != nil {
		return err
	}
	s.noteUnreadable(unreadable)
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
		if tracked[p.PID] == nil && s.detector.isChosen(p) {
			tracked[p.PID] = &trackedProcess{path: p.Path, nextTry: now}
		}
		t := tracked[p.PID]
		if t == nil || !t.isDue(now) {
			continue
		}
		if s.examining.tryAcquire() {
			t.busy.Store(true)
			go s.follow(ctx, p, t)
		}
	}
	s.lastScan.Store(&now)
	return nil
}

func (s *Service) noteUnreadable(processes int) {
	if processes == 0 || s.warnedUnreadable || privilege.Ptrace.Held() {
		return
	}
	s.warnedUnreadable = true
	Logger(s.Log)(diag.Notice{
		Warning: true,
		Text:    fmt.Sprintf("probe lacks permission to inspect %d processes, and may miss a scheduler", processes),
		Fix:     privilege.Fix(privilege.Ptrace),
	})
}

// follow traces a process if it is a scheduler, and then decides when to try it again.
func (s *Service) follow(ctx context.Context, p target.ProcessEntry, t *trackedProcess) {
	defer t.busy.Store(false)
	log := s.Log.With("pid", p.PID)
	mayBeScheduler, err := s.examineAndTrace(ctx, p, log)
	switch {
	case !mayBeScheduler || ctx.Err() != nil:
		t.nextTry = time.Time{}
	case err == nil:
		// If the process is still there, it has started its program anew.
		t.nextTry = time.Now()
		t.retryPause = 0
	default:
		t.retryPause = min(max(2*t.retryPause, firstRetryPause), longestRetryPause)
		t.nextTry = time.Now().Add(t.retryPause)
		if p.StillRuns() { // A process that has exited is not a failure.
			Logger(log.With("retry", t.retryPause))(diag.Warning(err))
			s.Failed(p.PID, p.Path, err)
		}
	}
}

// examineAndTrace releases s.examining, which the caller has acquired. It recovers from a
// panic, since what one process's binary or memory does to the code that reads them must
// not end the tracing of the others.
func (s *Service) examineAndTrace(
	ctx context.Context, p target.ProcessEntry, log *slog.Logger,
) (mayBeScheduler bool, err error) {
	doneExamining := sync.OnceFunc(s.examining.release)
	defer doneExamining()
	defer func() {
		if fault := recover(); fault != nil {
			const text = "probe hit an internal error; please report it as a bug"
			log.Error(text, "fault", fault, "stack", string(debug.Stack()))
			mayBeScheduler, err = true, fmt.Errorf("trace pid %d: %v", p.PID, fault)
		}
	}()
	isScheduler, err := s.detector.isScheduler(p, log)
	if err != nil {
		return true, err
	}
	if !isScheduler {
		return false, nil
	}
	doneExamining()
	return true, s.trace(ctx, p.PID, log)
}

func (s *Service) trace(ctx context.Context, pid int, log *slog.Logger) error {
	if !s.tracing.tryAcquire() {
		return &diag.Error{
			Step:  fmt.Sprintf("trace pid %d", pid),
			Cause: fmt.Errorf("%d schedulers are traced already, which is the agent's limit", maxTargets),
			Fix:   "use --name to choose which schedulers the agent traces",
		}
	}
	defer s.tracing.release()
	config := s.Config
	config.PID, config.Name = pid, ""
	config.Notify = Logger(log)
	a, err := s.open(config)
	if err != nil {
		return err
	}
	defer a.Close()
	summary, err := a.Run(ctx, s.Outputs())
	if summary != nil {
		log.Info("detached", "cycles", summary.Cycles, "kept", summary.Kept,
			"dropped", summary.Dropped, "lostEvents", summary.LostEvents)
	}
	return err
}

func (s *Service) open(c attach.Config) (*attach.Attachment, error) {
	release := s.planning.acquire()
	defer release()
	return attach.Open(c)
}
