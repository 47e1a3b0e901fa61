package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// newSupervise returns the command of the sidecar. A pod is unready while any of its containers is
// down, so this one must stay up when the agent cannot attach, or has crashed.
func newSupervise(stderr *notices) *cobra.Command {
	return &cobra.Command{
		Use: "supervise agent [flags]", Hidden: true, DisableFlagParsing: true,
		Long: `Run the agent, and start it again whenever it ends. The sidecar uses this, so
that a failure of the agent never makes the scheduler's pod unready.

The flags are the agent's: see probe agent --help.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return cmd.Help()
			}
			if len(args) == 0 || args[0] != "agent" {
				return wrongCall(cmd, "supervise runs only the agent, so its first argument must be agent")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			supervise(ctx, args, stderr)
			return nil
		},
	}
}

// supervise runs probe with some arguments again and again, until ctx ends.
func supervise(ctx context.Context, args []string, stderr *notices) {
	const firstPause, longestPause = time.Second, 5 * time.Minute
	var pause time.Duration
	for ctx.Err() == nil {
		child := exec.CommandContext(ctx, "/proc/self/exe", args...)
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
		began := time.Now()
		err := child.Run()
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > longestPause {
			pause = 0
		}
		pause = min(max(2*pause, firstPause), longestPause)
		text := fmt.Sprintf("the agent has ended, and starts again in %v", pause)
		if err != nil {
			text = fmt.Sprintf("the agent has failed (%v), and starts again in %v", err, pause)
		}
		stderr.say(diag.Notice{Warning: true, Text: text})
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
