// Package tether ties a probe in a pod to the kubectl plugin that started it. Kubernetes neither signals
// a command that was run in a pod, nor ends it when its client has gone, nor gives it a third output.
//
// Three processes in the container meet at sockets in one directory:
//
//   - Hold is the container's own process. When it returns, the container ends.
//   - Relay is run by the plugin, and connects the plugin's streams to Hold.
//   - The command, such as probe trace, is run by the plugin too, and calls Join.
//
// The plugin sends a byte every few seconds: Interrupt for a Ctrl-C, and else any other. Hold interrupts
// the command for that, and also when the plugin falls silent or closes its side.
//
// The plugin gets back the command's recording, in HTTP's chunks, since Kubernetes reports a stream that
// was cut as one that has ended. One line follows, which is empty unless the command was cut short, and then says why.
package tether

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"os"
	"path/filepath"
	"time"
)

// Interrupt is the byte that asks the command to finish.
const Interrupt = 3

const (
	pluginSocket, commandSocket = "plugin", "command"

	// connectTimeout is how long the plugin may take to connect, and
	// heartbeatTimeout is how long it may then send nothing.
	connectTimeout, heartbeatTimeout = 2 * time.Minute, 30 * time.Second
	// grace is how long an interrupted command may take to end, and then the streams to drain.
	grace = 10 * time.Second
)

func socketIn(dir, name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, name)}
}

// Hold returns once the plugin has gone or ctx has ended, and the command has had time to finish.
func Hold(ctx context.Context, dir string) error {
	commands, err := net.ListenUnix("unix", socketIn(dir, commandSocket))
	if err != nil {
		return err
	}
	defer commands.Close()
	plugin, err := awaitPlugin(ctx, dir)
	if err != nil {
		return err
	}
	defer plugin.Close()

	interrupted, interrupt := context.WithCancelCause(context.Background())
	served := make(chan struct{})
	go func() {
		defer close(served)
		serveCommand(interrupted, commands, plugin)
	}()
	interrupt(watchPlugin(ctx, plugin, func() { interrupt(errAsked) }))
	// A quick command may have come and gone, and still wait to be accepted.
	_ = commands.SetDeadline(time.Now().Add(time.Second))
	select {
	case <-served:
	case <-time.After(grace):
	}
	_ = plugin.CloseWrite()
	// The container's end would kill the relay, which may not have passed all on yet.
	select {
	case <-ctx.Done():
	case <-time.After(grace):
	}
	return nil
}

func awaitPlugin(ctx context.Context, dir string) (*net.UnixConn, error) {
	listener, err := net.ListenUnix("unix", socketIn(dir, pluginSocket))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	plugin, err := listener.AcceptUnix()
	if err != nil {
		return nil, errors.New("kubectl probe did not connect to this pod")
	}
	return plugin, nil
}

// These are why a command is interrupted.
var (
	errAsked       = errors.New("kubectl probe asked the command to finish")
	errPodEnds     = errors.New("the pod in which probe ran was deleted or evicted")
	errNoHeartbeat = fmt.Errorf("probe's pod received nothing from this machine for %v", heartbeatTimeout)
	errCut         = errors.New("the connection between probe's pod and this machine was cut")
)

// watchPlugin returns once the plugin has closed its side or fallen silent, or ctx has ended, and says which.
func watchPlugin(ctx context.Context, plugin *net.UnixConn, interrupt func()) error {
	defer context.AfterFunc(ctx, func() { _ = plugin.CloseRead() })()
	for next := make([]byte, 1); ; {
		_ = plugin.SetReadDeadline(time.Now().Add(heartbeatTimeout))
		_, err := plugin.Read(next)
		switch {
		case ctx.Err() != nil:
			return errPodEnds
		case errors.Is(err, os.ErrDeadlineExceeded):
			return errNoHeartbeat
		case err != nil:
			return errCut
		case next[0] == Interrupt:
			interrupt()
		}
	}
}

// serveCommand passes one command's recording on, and interrupts that command when ctx ends. It returns once
// the command's process has ended, and so has removed its probes.
func serveCommand(ctx context.Context, commands *net.UnixListener, plugin io.Writer) {
	command, err := commands.AcceptUnix()
	if err != nil {
		return
	}
	defer command.Close()
	wasRunning := make(chan bool, 1)
	stop := context.AfterFunc(ctx, func() {
		_, err := command.Write([]byte{Interrupt})
		wasRunning <- err == nil
	})
	// After a failed write the plugin gets no end, and so knows that it lacks a part.
	chunks := httputil.NewChunkedWriter(plugin)
	_, _ = io.Copy(chunks, command)
	_, _ = io.Copy(io.Discard, command)

	var why string
	wasInterrupted := !stop() && <-wasRunning
	if wasInterrupted && !errors.Is(context.Cause(ctx), errAsked) {
		why = context.Cause(ctx).Error()
	}
	if chunks.Close() == nil {
		_, _ = io.WriteString(plugin, why+"\n")
	}
}

// Relay connects the plugin's streams to Hold, and returns once Hold has no more to send.
func Relay(dir string, fromPlugin io.Reader, toPlugin io.Writer) error {
	hold, err := dial(dir, pluginSocket)
	if err != nil {
		return err
	}
	defer hold.Close()
	go func() {
		_, _ = io.Copy(hold, fromPlugin) // However that ends, Hold takes the plugin to have gone.
		_ = hold.CloseWrite()
	}()
	_, err = io.Copy(toPlugin, hold)
	return err
}

// Join returns where the command's recording goes. It calls interrupt, once, when the command should finish.
// Only the end of the process may close the connection, since Hold then ends the container.
func Join(dir string, interrupt func()) (*net.UnixConn, error) {
	hold, err := dial(dir, commandSocket)
	if err != nil {
		return nil, err
	}
	go func() {
		if _, err := hold.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			interrupt()
		}
	}()
	return hold, nil
}

// dial waits a little for Hold, since a container counts as running before its process has done anything.
func dial(dir, name string) (*net.UnixConn, error) {
	for deadline := time.Now().Add(grace); ; time.Sleep(50 * time.Millisecond) {
		hold, err := net.DialUnix("unix", nil, socketIn(dir, name))
		if err == nil || time.Now().After(deadline) {
			return hold, err
		}
	}
}
