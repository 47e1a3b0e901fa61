package tether

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
)

func TestCommandIsInterruptedAndItsRecordingArrivesWhole(t *testing.T) {
	for name, end := range map[string]func(plugin io.WriteCloser, deletePod func()){
		"Ctrl-C":          func(plugin io.WriteCloser, _ func()) { _, _ = plugin.Write([]byte{0, Interrupt}) },
		"the plugin goes": func(plugin io.WriteCloser, _ func()) { _ = plugin.Close() },
		"the pod goes":    func(_ io.WriteCloser, deletePod func()) { deletePod() },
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
			end(plugin, deletePod)
			<-interrupted
			_, _ = io.WriteString(recording, "summary\n")
			_ = recording.Close()
			_ = plugin.Close()

			if err := <-relayed; err != nil || got.String() != first+"summary\n" {
				t.Errorf("%d bytes of %d arrived: %v", got.Len(), len(first+"summary\n"), err)
			}
			deletePod()
			if err := <-held; err != nil {
				t.Error(err)
			}
		})
	}
}
