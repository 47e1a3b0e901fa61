package tether

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http/httputil"
	"strings"
	"testing"
)

func TestCommandIsInterruptedAndItsRecordingArrivesWhole(t *testing.T) {
	type plugin = io.WriteCloser
	for name, c := range map[string]struct {
		end  func(_ plugin, deletePod func())
		says string
	}{
		"Ctrl-C":          {func(p plugin, _ func()) { _, _ = p.Write([]byte{0, Interrupt}) }, ""},
		"the plugin goes": {func(p plugin, _ func()) { _ = p.Close() }, errCut.Error()},
		"the pod goes":    {func(_ plugin, deletePod func()) { deletePod() }, errPodEnds.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			ctx, deletePod := context.WithCancel(t.Context())
			held, relayed := make(chan error), make(chan error)
			go func() { held <- Hold(ctx, dir) }()
			fromPlugin, plugin := io.Pipe()
			var got bytes.Buffer
			go func() { relayed <- Relay(dir, fromPlugin, &got) }()

			interrupted := make(chan struct{})
			recording, err := Join(dir, func() { close(interrupted) })
			if err != nil {
				t.Fatal(err)
			}
			// This is more than a socket holds, so all are connected once it has been written.
			first := strings.Repeat("cycle\n", 1<<20)
			_, _ = io.WriteString(recording, first)
			c.end(plugin, deletePod)
			<-interrupted
			_, _ = io.WriteString(recording, "summary\n")
			_ = recording.Close()
			_ = plugin.Close()

			if err := <-relayed; err != nil {
				t.Error(err)
			}
			stream := bufio.NewReader(&got)
			arrived, err := io.ReadAll(httputil.NewChunkedReader(stream))
			if err != nil || string(arrived) != first+"summary\n" {
				t.Errorf("%d bytes of %d arrived: %v", len(arrived), len(first+"summary\n"), err)
			}
			if rest, _ := io.ReadAll(stream); string(rest) != c.says+"\n" {
				t.Errorf("it ends with %q", rest)
			}
			deletePod()
			if err := <-held; err != nil {
				t.Error(err)
			}
		})
	}
}
