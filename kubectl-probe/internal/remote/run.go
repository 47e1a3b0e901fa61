package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http/httputil"
	"os"
	"slices"
	"time"

	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/pod"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// A Command is one run of probe, on this process's own stdout and stderr.
type Command struct {
	Args []string
	// ReadsKeys is set for a command that draws a full screen.
	ReadsKeys bool
	// Recording gets what --write writes.
	Recording io.Writer
	// Once Interrupt ends, probe finishes as after a Ctrl-C.
	Interrupt context.Context
}

// The plugin sends these bytes to probe's package tether, which ends the pod if no byte arrives for 30 s.
const (
	heartbeat = 0
	interrupt = 3
)

const heartbeatEvery = 3 * time.Second

// Run returns probe's exit code, once all of its output and its recording have arrived.
func (p Pod) Run(ctx context.Context, c Command) (code int, _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	finishing, finish := context.WithCancel(c.Interrupt)
	defer finish()
	results := &output{what: "the results", to: os.Stdout, onFailure: finish}
	recording := &output{what: "the recording", to: c.Recording, onFailure: finish}
	beats, endBeats := startHeartbeats(finishing.Done())
	defer endBeats()

	fromRelay, relayed := io.Pipe()
	go func() {
		streams := remotecommand.StreamOptions{Stdin: beats, Stdout: relayed, Stderr: os.Stderr}
		if err := p.exec(ctx, []string{"tether", "relay", pod.TetherDir}, streams); err != nil {
			cancel(err)
		}
		_ = relayed.Close()
	}()
	received := make(chan error, 1)
	go func() { received <- p.receive(fromRelay, recording) }()

	args := slices.Concat(c.Args, []string{"--tether=" + pod.TetherDir})
	err := withStreams(c.ReadsKeys, results, func(streams remotecommand.StreamOptions) error {
		return p.exec(ctx, args, streams)
	})
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		code, err = exit.Code, nil
	}
	if err != nil {
		cancel(err)
		<-received
		return 0, p.execError(context.Cause(ctx))
	}
	endBeats()
	cutShort := <-received
	if code != 0 { // probe has already printed the reason.
		cutShort = nil
	}
	return code, cmp.Or(recording.err, results.err, cutShort)
}

// receive takes what the relay sends, and fails unless the command ran to its own end and all has arrived.
func (p Pod) receive(fromRelay io.ReadCloser, recording io.Writer) error {
	defer fromRelay.Close()
	stream := bufio.NewReader(fromRelay)
	_, copyErr := io.Copy(recording, httputil.NewChunkedReader(stream))
	why, err := stream.ReadSlice('\n')
	switch {
	case copyErr != nil || err != nil:
		return p.execError(errors.New("the connection was cut, so the output may lack its end"))
	case len(why) > 1:
		return problem.New("probe has finished early", string(why), "the output so far is valid; run it again for more")
	default:
		return nil
	}
}

// startHeartbeats returns the stream that keeps the pod alive, and the function that ends it.
func startHeartbeats(interrupted <-chan struct{}) (_ io.Reader, end func()) {
	beats, w := io.Pipe()
	go func() {
		for next := byte(heartbeat); ; {
			if _, err := w.Write([]byte{next}); err != nil {
				return
			}
			select {
			case <-interrupted:
				next = interrupt
				interrupted = nil
			case <-time.After(heartbeatEvery):
				next = heartbeat
			}
		}
	}()
	return beats, func() { _ = w.Close() }
}
