// Command probe traces the scheduling cycles of a running Go scheduler.
package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
)

func main() {
	// Most of the heap is a binary's tables, which hold no pointers and so are
	// cheap to collect around. By default the heap would grow to twice their size.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
	stderr := newNotices(os.Stderr)
	exit(newRoot(stderr).Execute(), stderr)
}

func exit(err error, stderr *notices) {
	code := report(err, stderr)
	stderr.wait()
	os.Exit(code)
}

// abort ends probe from any goroutine.
func abort(err error) { exit(failed(err), newNotices(os.Stderr)) }

// A failure is an error of a command whose flags and arguments were in order. Any other
// error, cobra's among them, is a wrong call.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// failed marks an error, if there is one, as a failure.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// report prints an error, and returns the exit code.
func report(err error, stderr *notices) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, otlp.ErrNothingDelivered) {
		stderr.say(diag.Notice{Text: err.Error(), Fix: diag.FixOf(err)})
	}
	_, isFailure := errors.AsType[failure](err)
	if !isFailure || errors.Is(err, cycle.ErrNoSuchSpan) {
		return 2
	}
	return 1
}

// extraCommands are added under build tags.
var extraCommands []*cobra.Command

func newRoot(stderr *notices) *cobra.Command {
	root := &cobra.Command{
		Use:   "probe",
		Short: "Trace the scheduling cycles of a running Go scheduler",
		Long: `probe attaches to a running, unmodified Go scheduler and shows each scheduling
cycle as a tree: what took the time, what was decided, and why.

If a pod is pending, start with pending or why. If the scheduler is slow, start
with top, or record it with trace and read the recording with report.`,
		Example: `  sudo probe pending
  sudo probe why web-0
  sudo probe top
  sudo probe trace --duration 1m --write run.jsonl.zst
  probe report run.jsonl.zst`,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(explainFlag)
	root.AddCommand(linuxCommands(stderr)...)
	root.AddCommand(newTop(stderr), newPending(stderr), newWhy(stderr), newReport(stderr), newDiff(stderr))
	root.AddCommand(extraCommands...)
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags, cmd.DisableFlagsInUseLine = false, true
		complete(cmd)
	}
	return root
}

// release is set by the linker, to what scripts/version prints.
var release string

// version names the commit. Without a release, Go's own version of the module has it.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

// wrongCall returns the error for flags or arguments that make no sense.
func wrongCall(c *cobra.Command, problem string) error {
	return diag.WithFix(errors.New(problem), "see "+c.CommandPath()+" --help")
}
