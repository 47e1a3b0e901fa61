package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/attach"
)

// withinPlanningCap runs work that reads a binary, and ends probe if that takes too much.
// No result may be waiting to be written.
func withinPlanningCap(work func()) { attach.PlanningCap.Enforce(abort, work) }

// sandboxCommand starts the child in which the agent tries each plan.
var sandboxCommand = []string{"/proc/self/exe", "sandbox"}

func newPlanSandbox() *cobra.Command {
	return &cobra.Command{
		Use: sandboxCommand[1], Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return failed(attach.RunSandboxChild(os.Stdin, os.Stdout, abort))
		},
	}
}
