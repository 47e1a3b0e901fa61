package export

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Delivery counts what became of the kept cycles that were to be sent as traces.
type Delivery struct {
	Delivered uint64 `json:"delivered"`
	Dropped   uint64 `json:"dropped"`
	// DroppedParts counts reports of stuck cycles, and async work of delivered ones.
	DroppedParts uint64 `json:"droppedParts"`
	// RejectedSpans counts those that the receiver refused of a request that it took.
	RejectedSpans uint64 `json:"rejectedSpans"`
	// QueuedBytes are those that still wait.
	QueuedBytes int `json:"queuedBytes"`
}

// A courier sends whole traces, for all attachments, and outlives each of them. The
// SDK's batch processor would drop single spans, and so orphan their children.
type courier struct {
	to       Endpoint
	exporter *otlptrace.Exporter
	outage   *outage
	// room is the size of a request, which shrinks if the receiver wants it smaller.
	room int

	mu      sync.Mutex
	changed *sync.Cond
	backlog backlog
	// busy is set while parcels are out of the backlog, and not yet settled.
	busy, ended bool
	total       Delivery
}

// requestBytes is well within the 4 MiB that gRPC receivers take by default.
const requestBytes = 1 << 20

// startCourier returns one that drops all that it has, and is given, once ctx ends.
func startCourier(ctx context.Context, to Endpoint, bound int, o *outage) (_ *courier, err error) {
	c, client := &courier{to: to, outage: o, room: requestBytes, backlog: newBacklog(bound), busy: true}, to.traceClient()
	c.changed = sync.NewCond(&c.mu)
	if c.exporter, err = otlptrace.New(ctx, client); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() {
		c.locked(func() {
			c.ended = true
			c.settle(c.backlog.take(c.backlog.bytes), false)
		})
	})
	go func() {
		// An empty request, which the protocol allows, so that the user hears at once if it is down.
		greeting, cancel := context.WithTimeout(ctx, time.Second)
		o.report("traces", to, client.UploadTraces(greeting, nil))
		cancel()
		for batch := c.next(); batch != nil; batch = c.next() {
			c.deliver(ctx, batch)
		}
	}()
	return c, nil
}

func (c *courier) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Broadcast()
}

func (c *courier) add(s *Stream, id cycle.TraceID, kind parcelKind, t tree) {
	c.locked(func() {
		if c.settle(c.backlog.add(s, id, kind, t), false); c.ended {
			c.settle(c.backlog.take(c.backlog.bytes), false)
		}
	})
}

// next waits for a batch, and returns nil once there will be none.
func (c *courier) next() (batch []*parcel) {
	c.locked(func() {
		for batch = c.backlog.take(c.room); batch == nil && !c.ended; batch = c.backlog.take(c.room) {
			c.busy = false
			c.changed.Broadcast()
			c.changed.Wait()
		}
		c.busy = batch != nil
	})
	return batch
}

// wait returns once nothing is left to send.
func (c *courier) wait() {
	c.locked(func() {
		for c.busy || c.backlog.bytes > 0 {
			c.changed.Wait()
		}
	})
}

// settle counts parcels that have been delivered, or never will be. The lock must be held.
func (c *courier) settle(parcels []*parcel, delivered bool) {
	for _, p := range parcels {
		for _, d := range []*Delivery{&c.total, &p.stream.delivery} {
			switch {
			case p.kind != wholeCycle && !delivered:
				d.DroppedParts++
			case p.kind != wholeCycle:
			case delivered:
				d.Delivered++
			default:
				d.Dropped++
			}
		}
		if p.kind == wholeCycle && delivered {
			p.stream.exemplars.add(p.id, p.trees[0].origin, p.trees[0].root.Duration)
		} else if p.kind == wholeCycle {
			c.backlog.disown(p.id)
		}
	}
}

// deliver sends one request for each attachment, so that each knows what was rejected of its own.
func (c *courier) deliver(ctx context.Context, batch []*parcel) {
	for len(batch) > 0 {
		stream, own := batch[0].stream, []*parcel{}
		batch = slices.DeleteFunc(batch, func(p *parcel) bool {
			if p.stream == stream {
				own = append(own, p)
			}
			return p.stream == stream
		})
		c.send(ctx, own)
	}
}

// send tries for as long as the receiver may yet take the parcels.
func (c *courier) send(ctx context.Context, parcels []*parcel) {
	stream := parcels[0].stream
	spans := stream.spans.of(parcels)
	err := c.exporter.ExportSpans(ctx, spans)
	for pause := firstRetry; mayPass(err) && ctx.Err() == nil; pause, err = min(2*pause, longestRetry), c.exporter.ExportSpans(ctx, spans) {
		c.outage.report("traces", c.to, err)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
		}
	}
	if tooLarge(err) && len(parcels) > 1 {
		size := 0
		for _, p := range parcels {
			size += p.bytes
		}
		c.room = min(c.room, size/2)
		c.send(ctx, parcels[:len(parcels)/2])
		c.send(ctx, parcels[len(parcels)/2:])
		return
	}
	rejected, why, partial := partialSuccess(err)
	if partial {
		c.outage.rejected(c.to, why)
		err = nil
	}
	c.outage.report("traces", c.to, err)
	c.locked(func() {
		c.total.RejectedSpans, stream.delivery.RejectedSpans = c.total.RejectedSpans+rejected, stream.delivery.RejectedSpans+rejected
		c.settle(parcels, err == nil)
	})
}

// The exporters keep the types of their errors to themselves, so these go by the text.

// mayPass reports whether the receiver gave no answer, or only those that the
// specification says to retry, until the exporter's time was up.
func mayPass(err error) bool {
	if _, _, partial := partialSuccess(err); err == nil || partial {
		return false
	}
	_, unanswered := errors.AsType[*url.Error](err)
	return unanswered || errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "exporter export timeout") || status.Code(err) == codes.DeadlineExceeded
}

func tooLarge(err error) bool {
	return err != nil && (status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), "larger than max") ||
		strings.Contains(err.Error(), ": 413 ") || strings.Contains(err.Error(), "request body too large"))
}

var partialText = regexp.MustCompile(`(?s)^(?:traces export|failed to upload metrics): OTLP partial success: (.*) \((-?\d+) (?:spans|metric data points) rejected\)$`)

func partialSuccess(err error) (rejected uint64, why string, is bool) {
	if err == nil {
		return 0, "", false
	}
	found := partialText.FindStringSubmatch(err.Error())
	if found == nil {
		return 0, "", false
	}
	rejected, _ = strconv.ParseUint(found[2], 10, 64) // 0 if it is negative
	return rejected, found[1], true
}
