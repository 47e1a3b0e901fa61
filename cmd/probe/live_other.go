//go:build !linux

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

func linuxCommands(*notices) []*cobra.Command { return nil }

var errNoProbes = &diag.Error{
	Step:  "attach to a scheduler",
	Cause: errors.New("only Linux has uprobes"),
	Fix:   "record there with probe trace --write FILE, and give --from FILE here",
}

type liveFlags struct{}

func (*liveFlags) add(*pflag.FlagSet) {}

func (*liveFlags) addProcess(*pflag.FlagSet) {}

func (*liveFlags) chooseProcess(*cobra.Command) error { return errNoProbes }

func (*liveFlags) list() (*cycle.Header, *cycle.Listing, error) { return nil, nil, errNoProbes }

func (*liveFlags) choose(*cobra.Command, []string, int) error { return errNoProbes }

func (*liveFlags) open(ctx context.Context, _ watch) (context.Context, attachment, error) {
	return ctx, nil, errNoProbes
}
