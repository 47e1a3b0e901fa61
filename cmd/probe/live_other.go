//go:build !linux

package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func linuxCommands(*notices) []*cobra.Command { return nil }

var errNoProbes = errors.New("attach to a scheduler: only Linux has uprobes\nrecord there with probe trace --write FILE, and give --from FILE here")

type liveFlags struct{}

func (*liveFlags) add(*pflag.FlagSet) {}

func (*liveFlags) choose(*cobra.Command, []string, int) error { return errNoProbes }

func (*liveFlags) open(ctx context.Context, _ watch) (context.Context, attachment, error) {
	return ctx, nil, errNoProbes
}
