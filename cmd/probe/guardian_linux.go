package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/schedprobe/schedprobe/internal/guardian"
)

// guardianCommand starts the child that holds the probes of one attachment.
var guardianCommand = []string{"/proc/self/exe", "guardian"}

func newGuardian() *cobra.Command {
	return &cobra.Command{
		Use: guardianCommand[1], Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return failed(guardian.Serve(os.Stdin, os.Stdout)) },
	}
}
