package remote

import (
	"io"
	"os"

	mobyterm "github.com/moby/term"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/tools/remotecommand"
	kubectlinterrupt "k8s.io/kubectl/pkg/util/interrupt"
	"k8s.io/kubectl/pkg/util/term"
)

// HasTerminal reports whether probe will get a terminal. A remote terminal merges stdout and stderr,
// so both must be terminals here.
func HasTerminal() bool { return printers.IsTerminal(os.Stdout) && printers.IsTerminal(os.Stderr) }

// withStreams calls run with this process's streams. With keys, the terminal is raw meanwhile.
// Without a terminal, stdout goes to results.
func withStreams(keys bool, results io.Writer, run func(remotecommand.StreamOptions) error) error {
	if !HasTerminal() {
		return run(remotecommand.StreamOptions{Stdout: results, Stderr: os.Stderr})
	}
	// On Windows, these translate the terminal's escape sequences.
	stdin, stdout, _ := mobyterm.StdStreams()
	// Without a parent, a signal would make the terminal's handler exit, before the pod is deleted.
	terminal := term.TTY{In: stdin, Out: stdout, Raw: true, Parent: kubectlinterrupt.New(func(os.Signal) {})}
	streams := remotecommand.StreamOptions{Stdout: stdout, Tty: true}
	streams.TerminalSizeQueue = sizes{terminal.MonitorSize(terminal.GetSize())}
	if !keys {
		return run(streams)
	}
	streams.Stdin = stdin
	return terminal.Safe(func() error { return run(streams) })
}

// sizes adapts kubectl's queue of terminal sizes to client-go's.
type sizes struct{ term.TerminalSizeQueue }

func (s sizes) Next() *remotecommand.TerminalSize {
	return (*remotecommand.TerminalSize)(s.TerminalSizeQueue.Next())
}
