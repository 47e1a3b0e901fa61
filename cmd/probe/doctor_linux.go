package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/attach"
	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/doctor"
)

func newDoctor() *cobra.Command {
	var live liveFlags
	var format string
	var isChild bool
	cmd := &cobra.Command{
		Use:   "doctor [--pid N | --name EXE] [flags]",
		Short: "Check whether probe can trace on this host",
		Long: `Check whether probe can trace on this host: the kernel's features, your
privileges, security settings, the cost of a probe, and access to the scheduler.
As a last check, probe traces a child process of its own. The scheduler is only
read. The exit code is 1 if tracing would not work.`,
		Example: `  sudo probe doctor
  sudo probe doctor --pid 4242 --format json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if isChild {
				attach.RunSelfTestChild(os.Stdin)
				return nil
			}
			if err := live.choose(cmd, args, 0); err != nil {
				return err
			}
			var checks []doctor.Check
			child := []string{"/proc/self/exe", "doctor", "--self-test-child"}
			withinPlanningCap(func() {
				checks = doctor.Examine(cmd.Context(), live.config.Choice, live.config.Tracer, child)
			})
			return failed(cmp.Or(printChecks(format, checks), verdictOf(checks)))
		},
	}
	flags := cmd.Flags()
	live.add(flags)
	flags.Var(choice(&format, "text", "json"), "format", "what to print")
	flags.BoolVar(&isChild, "self-test-child", false, "be the child that the self-test traces")
	for _, name := range []string{"self-test-child", "budget", "detail", "sites", "stuck"} {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

// verdictOf returns an error if a check has failed.
func verdictOf(checks []doctor.Check) error {
	if slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Status == doctor.Failed }) {
		const fix = "fix the checks that failed, beginning with the first"
		return diag.WithFix(errors.New("tracing would not work here"), fix)
	}
	return nil
}

func printChecks(format string, checks []doctor.Check) error {
	stdout := results()
	if format == "json" {
		_ = cycle.NewEncoder(stdout).Encode(map[string][]doctor.Check{"checks": checks}) // Flush has the error
		return stdout.Flush()
	}
	for _, c := range checks {
		fmt.Fprintf(stdout, "%-8s %-20s %s\n", c.Status, c.Name, cycle.Printable(c.Detail))
		if c.Fix != "" {
			fmt.Fprintf(stdout, "%29s %s\n", "fix:", cycle.Printable(c.Fix))
		}
	}
	return stdout.Flush()
}
