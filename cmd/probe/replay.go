package main

import (
	"cmp"
	"fmt"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export"
)

// replay sends a recording's cycles as traces. It cannot give metrics, which are of all cycles.
func (f *reportFlags) replay() (sink, error) {
	to, err := export.FindEndpoints(f.otlp)
	if err != nil {
		return sink{}, err
	}
	telemetry, err := export.Start(export.Config{To: export.Endpoints{Traces: to.Traces}, Notify: f.stderr.say})
	if err != nil {
		return sink{}, err
	}
	return sink{
		open: func(h *cycle.Header) (cycle.Output, error) {
			stream, err := telemetry.Attach(h)
			return paced{stream, telemetry}, err
		},
		close: func() error {
			telemetry.CatchUp(0)
			return endReplay(telemetry)
		},
	}, nil
}

// paced reads no faster than the receiver takes.
type paced struct {
	cycle.Output
	telemetry *export.Telemetry
}

func (p paced) Cycle(c *cycle.Cycle) error {
	if !p.telemetry.CatchUp(export.DefaultQueueBytes / 4) {
		return cmp.Or(endReplay(p.telemetry), export.ErrUnreached)
	}
	return p.Output.Cycle(c)
}

func endReplay(t *export.Telemetry) error {
	if err := t.Close(); err != nil {
		return err
	}
	if d := t.Delivery(); d.Dropped+d.DroppedParts+d.RejectedSpans > 0 {
		return fmt.Errorf("send the recording: the receiver took %d cycles, but not %d others, and rejected %d spans\ncheck its log, and send it again", d.Delivered, d.Dropped, d.RejectedSpans)
	}
	return nil
}
