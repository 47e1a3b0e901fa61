package main

import (
	"slices"

	"github.com/spf13/cobra"
)

// A command is one of probe's that the plugin can run.
type command struct {
	name, short, example string
	// flags are those of probe's own that it takes.
	flags []string
	// takesName is set if it has one argument, and attaches if it places probes.
	takesName, attaches, hasScreen, writes bool
}

var (
	targetFlags = []string{"pid", "name"}
	costFlags   = []string{"budget", "detail", "attach", "buffer", "stuck"}
	keepFlags   = []string{"slow", "match", "sample", "spread", "all", "slow-wait"}
)

var commands = []command{
	{
		name: "why", short: "Tell why a pod waits, and where its whole wait went",
		example: "  kubectl probe why web-0\n  kubectl probe why -n batch etl-7-driver --duration 1m",
		flags:   slices.Concat([]string{"duration", "format"}, costFlags, targetFlags), takesName: true, attaches: true,
	},
	{
		name: "pending", short: "List what waits in the scheduler now, and why",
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
		attaches: true, writes: true,
	},
	{
		name: "doctor", short: "Check what the scheduler's node allows",
		example: "  kubectl probe doctor",
		flags:   slices.Concat([]string{"format", "attach"}, targetFlags), attaches: true,
	},
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-probe",
		Short: "Find out why a pod waits, or why a scheduler is slow",
		Long: `kubectl probe finds the scheduler that leads, starts one pod on its node, runs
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
			cmd.Use, cmd.Args = c.name+" POD", cobra.ExactArgs(1)
		}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := o.complete(c, args); err != nil {
				return err
			}
			if err := run(cmd.Context(), c, &o); err != nil {
				return failure{err}
			}
			return nil
		}
		o.add(cmd.Flags(), c)
		root.AddCommand(cmd)
	}
	return root
}
