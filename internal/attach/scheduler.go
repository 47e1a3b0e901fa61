package attach

import (
	"cmp"
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/profile"
	"github.com/schedprobe/schedprobe/internal/stall"
	"github.com/schedprobe/schedprobe/internal/target"
)

// A Choice says which process to trace, by at most one of PID, Name, Containers and Command.
// With none of them, it is the one scheduler on this host.
type Choice struct {
	PID     int
	Name    string
	Command []string
	// Containers holds ids, or their beginnings. The process is the one scheduler in those.
	Containers []string
	// Profile is a name or a file. If it is empty, the profile is detected.
	Profile string
	// Profiles are those that Profile stands for. LoadProfiles sets them.
	Profiles []*profile.Profile
}

// LoadProfiles sets Profiles, unless they are set already.
func (c *Choice) LoadProfiles() (err error) {
	if c.Profiles == nil {
		c.Profiles, err = profile.Choose(c.Profile)
	}
	return err
}

// IsScheduler reports whether one of the profiles fits an executable.
func IsScheduler(e target.Executable, profiles []*profile.Profile) (bool, error) {
	file, err := gobin.Open(e)
	if err != nil {
		return false, err
	}
	return plan.Detect(file, profiles) != nil, nil
}

// A scheduler is a process, or a command yet to start, and the plan of its probes.
// It implements session.Process.
type scheduler struct {
	process *target.Process
	// command is nil for a process that was running already.
	command *target.Command
	exe     target.Executable
	// foundAt and cpuWhenFound are of a process that was running already.
	foundAt      time.Time
	cpuWhenFound time.Duration

	plan      *plan.Plan
	goVersion string
	// program is what sampling needs of the binary. It is of no use if programErr is set.
	program    stall.Program
	programErr error
}

func (s *scheduler) Exited() bool   { return s.process.Exited() }
func (s *scheduler) Replaced() bool { return !s.process.Runs(s.exe) }

func (s *scheduler) CPUTime() time.Duration { return s.process.CPUTime() }

// running returns the share of a core that it has used since it was found. A command is yet to start.
func (s *scheduler) running() float64 {
	if s.command != nil {
		return 0
	}
	return (s.CPUTime() - s.cpuWhenFound).Seconds() / time.Since(s.foundAt).Seconds()
}

// prepare finds the chosen scheduler and plans its probes. sandbox may be nil.
func prepare(c Choice, opts plan.Options, sandbox *PlanSandbox) (*scheduler, error) {
	if err := c.LoadProfiles(); err != nil {
		return nil, err
	}
	s, err := find(c)
	if err != nil {
		return nil, err
	}
	what := s.exe.Path
	if s.process != nil {
		what = fmt.Sprintf("pid %d (%s)", s.process.PID, s.exe.Path)
	}
	if err := s.makePlan(c.Profiles, opts, sandbox); err != nil {
		s.close()
		return nil, fmt.Errorf("examine %s: %w", what, err)
	}
	return s, nil
}

// A Preview is what tracing a scheduler would find.
type Preview struct {
	PID                      int
	Path, Profile, GoVersion string
	// Warnings say what the profile names that the binary cannot give.
	Warnings []string
	// SamplingErr, unless it is nil, says why slow cycles would have no causes or stacks.
	SamplingErr error
}

// Examine reads a running scheduler as tracing would, but attaches nothing.
func Examine(c Choice) (*Preview, error) {
	s, err := prepare(c, plan.Options{Detail: cycle.TierNode}, nil)
	if err != nil {
		return nil, err
	}
	defer s.close()
	memory, _, err := s.process.OpenMemory()
	if err == nil {
		err = cmp.Or(s.programErr, memory.Close())
	}
	return &Preview{
		PID: s.process.PID, Path: s.exe.Path, Profile: s.plan.Profile.Name, GoVersion: s.goVersion,
		Warnings: s.plan.WarningTexts(), SamplingErr: err,
	}, nil
}

func find(c Choice) (*scheduler, error) {
	if len(c.Command) > 0 {
		command, err := target.Lookup(c.Command)
		if err != nil {
			return nil, err
		}
		return &scheduler{command: command, exe: command.Exe}, nil
	}
	process, err := findProcess(c)
	if err != nil {
		return nil, err
	}
	return &scheduler{process: process, exe: process.Exe, foundAt: time.Now(), cpuWhenFound: process.CPUTime()}, nil
}

func findProcess(c Choice) (*target.Process, error) {
	switch {
	case c.PID != 0:
		return target.Open(c.PID)
	case c.Name != "":
		return target.Named(c.Name)
	default:
		return target.Scheduler(profile.Names(c.Profiles), c.Containers, func(e target.Executable) bool {
			is, _ := IsScheduler(e, c.Profiles) // The error is shown only for a process that the user has chosen.
			return is
		})
	}
}

func (s *scheduler) makePlan(profiles []*profile.Profile, opts plan.Options, sandbox *PlanSandbox) error {
	file, err := gobin.Open(s.exe)
	if err != nil {
		return err
	}
	p := profiles[0]
	if len(profiles) > 1 {
		p = plan.Detect(file, profiles)
	}
	if p == nil {
		const text = "this Go program matches no known scheduler: " +
			"probe looked for the scheduling function of each profile (%s) and found none"
		const fix = "choose another process, or describe this scheduler in a file for --profile"
		return diag.WithFix(fmt.Errorf(text, profile.Names(profiles)), fix)
	}
	if sandbox != nil {
		if err := sandbox.try(s.exe, p, opts); err != nil {
			return err
		}
	}
	return s.readBinary(file, p, opts)
}

// readBinary makes the plan, and reads what sampling needs.
func (s *scheduler) readBinary(file *gobin.File, p *profile.Profile, opts plan.Options) (err error) {
	s.goVersion = file.GoVersion
	s.plan, err = plan.Build(file, p, opts)
	if err != nil {
		return err
	}
	s.program, s.programErr = stall.ReadProgram(file)
	landmarks := s.plan.Landmarks
	s.program.Cycle, s.program.Loop, s.program.Idle = landmarks.Cycle, landmarks.Loop, landmarks.Idle
	s.program.Waits = landmarks.Waits
	file.Trim()
	return nil
}

// start runs the command, if that is what was chosen.
func (s *scheduler) start() (err error) {
	if s.command != nil {
		s.process, err = s.command.Start()
	}
	return err
}

func (s *scheduler) close() {
	if s.process != nil {
		s.process.Close()
	}
	if s.command != nil {
		_ = s.exe.Close()
	}
}
