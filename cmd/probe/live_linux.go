package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/attach"
	"github.com/schedprobe/schedprobe/internal/budget"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

func linuxCommands(stderr *notices) []*cobra.Command {
	return []*cobra.Command{
		newTrace(stderr), newAgent(stderr), newInspect(), newDoctor(), newPlanSandbox(), newGuardian(),
		newSupervise(stderr), newTether(),
	}
}

// liveFlags are those of every command that attaches: its target, and what tracing may cost it.
type liveFlags struct {
	config                attach.Config
	detail, sites, attach string
	// toPlugin is nil unless the command runs in the pod of the kubectl plugin.
	toPlugin io.WriteCloser
}

// addProcess adds only the flags that say which process is meant.
func (f *liveFlags) addProcess(flags *pflag.FlagSet) {
	c := &f.config
	flags.Var(positive(&c.PID), "pid", "choose the scheduler by its process id")
	flags.Var(word("EXE", &c.Name), "name", "choose it by the file name of its executable")
	flags.Var(containerIDs(&c.Containers), "container",
		"choose it by its container's id, or from a list of such ids")
	flags.Var(word("NAME|FILE", &c.Profile), "profile", profileUsage)
	addTetherFlag(flags, &f.toPlugin)
}

func (f *liveFlags) add(flags *pflag.FlagSet) {
	c := &f.config
	f.addProcess(flags)
	flags.Var(&value{kind: "N%|off", shown: c.Budget.String(), set: func(text string) (err error) {
		c.Budget, err = budget.ParseLimit(text)
		return err
	}}, "budget", "how much tracing may slow the scheduler's cycles")
	flags.Var(choice(&f.detail, "node", "object", "cycle"), "detail",
		"trace down to node checks, to requests (object), or only whole cycles")
	flags.Var(choice(&f.sites, "auto", "plain"), "sites", sitesUsage)
	flags.Var(choice(&f.attach, "auto", "tracefs", "perf"), "attach",
		"how to attach; auto takes the best that works here")
	flags.Var(kibibytes(&c.Tracer.RingBytes, 8192), "buffer", "size of the buffer in which events wait for probe")
	flags.Var(period(&c.Stuck, 5*time.Second), "stuck",
		"report a cycle or a binding that has not ended after this long, and this long without any cycle")
}

// choose checks that the flags and the arguments name at most one target, and completes
// the config. The first own arguments are the command's own, and those after -- are a
// command to start.
func (f *liveFlags) choose(cmd *cobra.Command, args []string, own int) error {
	c := &f.config
	c.Command = args[own:]
	hasCommand, hasDashes := len(c.Command) > 0, cmd.ArgsLenAtDash() == own
	switch {
	case hasCommand && !hasDashes:
		return wrongCall(cmd, "unexpected argument "+c.Command[0]+": give --pid N, --name EXE, or a command after --")
	case hasDashes && !hasCommand:
		return wrongCall(cmd, "no command follows --")
	case countSet(c.PID != 0, c.Name != "", hasCommand) > 1:
		return wrongCall(cmd, "give only one of --pid, --name and a command")
	case len(c.Containers) > 0 && countSet(c.PID != 0, c.Name != "", hasCommand) > 0:
		return wrongCall(cmd, onlyContainer)
	}
	c.Version = version()
	c.Plan.Plain = f.sites == "plain"
	c.Tracer.Guardian = guardianCommand
	if f.attach != "auto" {
		c.Tracer.Method = uprobe.Method(f.attach)
	}
	return c.Plan.Detail.UnmarshalText([]byte(f.detail))
}

// chooseProcess checks the flags of addProcess.
func (f *liveFlags) chooseProcess(cmd *cobra.Command) error {
	if f.config.PID != 0 && f.config.Name != "" {
		return wrongCall(cmd, "give only one of --pid and --name")
	}
	if len(f.config.Containers) > 0 && (f.config.PID != 0 || f.config.Name != "") {
		return wrongCall(cmd, onlyContainer)
	}
	return nil
}

const profileUsage = "a built-in profile or your own, which names the functions to trace (default: detected)"

const sitesUsage = "where probes go; plain, at first instructions and returns, costs more and is for comparison"

const onlyContainer = "--container chooses the target by itself, so leave out --pid, --name and any command"

// containerID takes an id as crictl, docker or a pod's status shows it.
var containerID = regexp.MustCompile(`^(?:[a-z-]+://)?([0-9a-f]{12,64})$`)

func containerIDs(ids *[]string) *value {
	return &value{kind: "ID,...", set: func(text string) error {
		for id := range strings.SplitSeq(strings.ToLower(text), ",") {
			found := containerID.FindStringSubmatch(strings.TrimSpace(id))
			if found == nil {
				return errors.New("give at least the first 12 digits of the id, as crictl ps shows them")
			}
			*ids = append(*ids, found[1])
		}
		return nil
	}}
}

// list reads what waits in the scheduler, and attaches nothing.
func (f *liveFlags) list() (h *cycle.Header, l *cycle.Listing, err error) {
	withinPlanningCap(func() { h, l, err = attach.List(f.config.Choice, version()) })
	return h, l, err
}

// countSet returns how many of some flags were given.
func countSet(given ...bool) (n int) {
	for _, is := range given {
		if is {
			n++
		}
	}
	return n
}

// open does all that can fail before the target is touched. The context that it
// returns ends at Ctrl-C.
func (f *liveFlags) open(ctx context.Context, w watch) (_ context.Context, a attachment, err error) {
	c := &f.config
	ctx, c.Suspend = handleSignals(ctx)
	c.KeepsSlow = w.keepsSlow
	c.Keep = w.keep
	c.Duration, c.Extension = w.duration, w.extension
	c.SummaryEvery, c.ListEvery = w.summaryEvery, w.listEvery
	c.Recent, c.Names = w.recent, w.names
	c.Notify, c.NotifyStuck = w.notify, w.sayStuck
	withinPlanningCap(func() { a, err = attach.Open(*c) })
	return ctx, a, err
}

// handleSignals returns a context that the first Ctrl-C ends, and the Ctrl-Zs. A
// second Ctrl-C kills probe, whose probes the kernel then removes.
func handleSignals(ctx context.Context) (context.Context, <-chan os.Signal) {
	stops := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, stops...)
	context.AfterFunc(ctx, stop)
	// A closed pipe then gives an error, not death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// Writing to the terminal from the background must not stop probe while armed.
	signal.Ignore(syscall.SIGTTOU)
	suspend := make(chan os.Signal, 1)
	signal.Notify(suspend, syscall.SIGTSTP)
	return ctx, suspend
}
