package main

import (
	"slices"

	"github.com/spf13/cobra"
)

// A command is a subcommand of probe that the plugin can run.
type command struct {
	name, short, example string
	// flags names the flags that are passed on to probe.
	flags     []string
	takesName bool // It has one argument, the name to ask about.
	attaches  bool // It places probes.
	hasScreen bool // It draws a full screen, and reads keys.
	records   bool // It takes --write.
}

var (
	targetFlags = []string{"pid", "name"}
	costFlags   = []string{"budget", "detail", "attach", "buffer", "stuck"}
	keepFlags   = []string{"slow", "match", "sample", "spread", "all", "slow-wait"}
)

var commands = []command{
	{
		name: "why", short: "Explain why a pod is pending, and where its waiting time went",
		example: "  kubectl probe why web-0\n  kubectl probe why -n batch etl-7-driver --duration 1m",
		flags:   slices.Concat([]string{"duration", "format"}, costFlags, targetFlags), takesName: true, attaches: true,
	},
	{
		name: "pending", short: "List what is waiting in the scheduler now, and why",
		example: "  kubectl probe pending\n  kubectl probe pending --scheduler volcano --format json",
		flags:   slices.Concat([]string{"format"}, targetFlags),
	},
	{
		name: "top", short: "Watch the scheduler on a live screen",
		example: "  kubectl probe top",
		flags:   slices.Concat([]string{"slow"}, costFlags, targetFlags), attaches: true, hasScreen: true,
	},
	{
		name: "trace", short: "Print the scheduler's slow and stuck cycles, or record them",
		example: "  kubectl probe trace\n  kubectl probe trace --duration 1m --write run.jsonl.zst",
		flags: slices.Concat([]string{"duration", "count", "format", "otlp-endpoint", "otlp-protocol"},
			keepFlags, costFlags, targetFlags),
		attaches: true, records: true,
	},
	{
		name: "doctor", short: "Check whether the scheduler's node allows tracing",
		example: "  kubectl probe doctor",
		flags:   slices.Concat([]string{"format", "attach"}, targetFlags), attaches: true,
	},
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-probe",
		Short: "Find out why a pod waits, or why a scheduler is slow",
		Long: `kubectl probe finds the scheduler's leader, starts one pod on its node, runs
probe there and deletes the pod. The scheduler is not changed or restarted.`,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl probe"},
		Version:     version(), SilenceErrors: true, SilenceUsage: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true
	var o options
	o.addKubectlFlags(root.PersistentFlags())
	for _, c := range commands {
		cmd := &cobra.Command{Use: c.name, Short: c.short, Example: c.example, Args: cobra.NoArgs}
		if c.takesName {
			cmd.Use = c.name + " POD"
			cmd.Args = cobra.ExactArgs(1)
		}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := o.complete(c, args); err != nil {
				return err
			}
			if err := run(cmd.Context(), c, &o); err != nil {
				return runError{err}
			}
			return nil
		}
		o.addCommandFlags(cmd.Flags(), c)
		root.AddCommand(cmd)
	}
	return root
}
