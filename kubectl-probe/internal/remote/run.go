package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/pod"
)

// A Command is one run of probe, on this process's own stdout and stderr.
type Command struct {
	Args []string
	// ReadsKeys is set for one that has a screen.
	ReadsKeys bool
	// Recording gets what --write writes.
	Recording io.Writer
	// Once Interrupt is closed, probe finishes as after a Ctrl-C.
	Interrupt <-chan struct{}
}

// These are the bytes of probe's package tether, which ends the pod if none comes for 30 s.
const (
	heartbeat, interrupt = 0, 3
	heartbeatEvery       = 3 * time.Second
)

// Run returns probe's exit code, once all of its output and its recording have arrived.
func (p Pod) Run(ctx context.Context, c Command) (code int, _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	beats, ended := beat(c.Interrupt)
	defer ended()
	relayed := make(chan error, 1)
	go func() {
		streams := remotecommand.StreamOptions{Stdin: beats, Stdout: c.Recording, Stderr: os.Stderr}
		err := p.exec(ctx, []string{"tether", "relay", pod.TetherDir}, streams)
		if err != nil {
			cancel(err)
		}
		relayed <- err
	}()

	args := slices.Concat(c.Args, []string{"--tether=" + pod.TetherDir})
	err := withStreams(c.ReadsKeys, func(streams remotecommand.StreamOptions) error {
		return p.exec(ctx, args, streams)
	})
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		code, err = exit.Code, nil
	}
	if err != nil {
		return 0, p.lost(cmp.Or(context.Cause(ctx), err))
	}
	ended()
	if err := <-relayed; err != nil {
		return 0, p.lost(err)
	}
	return code, nil
}

// beat returns the stream that keeps the pod alive, and the function that ends it.
func beat(interrupted <-chan struct{}) (_ io.Reader, end func()) {
	beats, w := io.Pipe()
	go func() {
		for next := byte(heartbeat); ; {
			if _, err := w.Write([]byte{next}); err != nil {
				return
			}
			select {
			case <-interrupted:
				next, interrupted = interrupt, nil
			case <-time.After(heartbeatEvery):
				next = heartbeat
			}
		}
	}()
	return beats, func() { _ = w.Close() }
}
