package main

import (
	"cmp"
	"fmt"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
)

// replay sends a recording's cycles as traces. It cannot give metrics, which are of all cycles.
func (f *reportFlags) replay() (sink, error) {
	to, err := otlp.FindEndpoints(f.otlp)
	if err != nil {
		return sink{}, err
	}
	telemetry, err := otlp.Start(otlp.Config{To: otlp.Endpoints{Traces: to.Traces}, Notify: f.stderr.say})
	if err != nil {
		return sink{}, err
	}
	return sink{
		open: func(h *cycle.Header) (cycle.Output, error) {
			stream, err := telemetry.Attach(h)
			return pacedOutput{stream, telemetry}, err
		},
		close: func() error {
			telemetry.CatchUp(0)
			return endReplay(telemetry)
		},
	}, nil
}

// A pacedOutput makes the reader go no faster than the receiver takes cycles.
type pacedOutput struct {
	cycle.Output
	telemetry *otlp.Telemetry
}

func (p pacedOutput) Cycle(c *cycle.Cycle) error {
	if err := p.catchUp(); err != nil {
		return err
	}
	return p.Output.Cycle(c)
}

func (p pacedOutput) Wait(w *cycle.Wait) error {
	if err := p.catchUp(); err != nil {
		return err
	}
	return p.Output.Wait(w)
}

func (p pacedOutput) catchUp() error {
	if !p.telemetry.CatchUp(otlp.DefaultQueueBytes / 4) {
		return cmp.Or(endReplay(p.telemetry), otlp.ErrNothingDelivered)
	}
	return nil
}

func endReplay(t *otlp.Telemetry) error {
	if err := t.Close(); err != nil {
		return err
	}
	if d := t.Delivery(); d.Dropped+d.DroppedParts+d.DroppedWaits+d.RejectedSpans > 0 {
		cause := fmt.Errorf("%d cycles arrived, but %d cycles and %d waits did not, and %d spans were rejected",
			d.Delivered, d.Dropped, d.DroppedWaits, d.RejectedSpans)
		return &diag.Error{Step: "send the recording", Cause: cause, Fix: "check the receiver's log, and try again"}
	}
	return nil
}
