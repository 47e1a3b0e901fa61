package attach

import (
	"context"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/export/otlp"
	"github.com/schedprobe/schedprobe/internal/queue"
)

// outputs are all the places that one attachment's results go to. They implement session.Queues.
type outputs struct {
	config *Config
	queued *queue.Group
	// stream is nil without telemetry. It never blocks, and so needs no queue.
	stream             *otlp.Stream
	streamClosed       bool
	observers          cycle.Observers
	lifecycleObservers []cycle.LifecycleObserver
}

func newOutputs(c *Config, header *cycle.Header, to []cycle.Output) (*outputs, error) {
	o := &outputs{config: c}
	if c.Telemetry != nil {
		stream, err := c.Telemetry.Attach(header)
		if err != nil {
			return nil, err
		}
		o.stream = stream
		o.observers = stream.Observers()
		o.lifecycleObservers = stream.LifecycleObservers()
	}
	for _, output := range to {
		if observer, ok := output.(cycle.Observer); ok {
			o.observers = append(o.observers, observer)
		}
	}
	o.queued = queue.NewGroup(to...)
	return o, nil
}

// all returns one output, which never blocks, that stands for all of them.
func (o *outputs) all() cycle.Output {
	if o.stream == nil {
		return o.queued
	}
	return cycle.Join(o.stream, o.queued)
}

func (o *outputs) Stalled() bool { return o.stream == nil && o.queued.Stalled() }

func (o *outputs) Err() error { return o.queued.Err() }

func (o *outputs) CountDrops(s *cycle.Summary) {
	s.Dropped = o.queued.Dropped()
	if s.Waits != nil {
		s.Waits.Dropped = o.queued.DroppedWaits()
	}
	if o.stream != nil {
		delivery := o.stream.Delivery()
		s.Dropped = max(s.Dropped, delivery.Dropped)
		s.RejectedSpans = delivery.RejectedSpans
		if s.Waits != nil {
			s.Waits.Dropped = max(s.Waits.Dropped, delivery.DroppedWaits)
		}
	}
}

func (o *outputs) setOpenAge(age time.Duration) {
	if o.stream != nil {
		o.stream.SetOpenAge(age)
	}
}

// finish writes what is left, and then the final summary. The telemetry ends first, so
// that the summary counts what it has dropped.
func (o *outputs) finish(ctx context.Context, final *cycle.Summary) error {
	if o.stream != nil {
		_ = o.stream.Summary(final) // a stream never fails
	}
	o.closeStream()
	o.CountDrops(final)

	ctx, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	if o.config.Service {
		stopWaiting()
	}
	return o.queued.Finish(ctx, final)
}

func (o *outputs) closeStream() {
	if o.stream == nil || o.streamClosed {
		return
	}
	o.streamClosed = true
	if !o.config.Service {
		o.config.Telemetry.BeginShutdown()
	}
	o.stream.Close()
}

func (o *outputs) close() {
	o.closeStream()
	o.queued.Close()
}
