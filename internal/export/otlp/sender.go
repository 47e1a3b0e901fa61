package otlp

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Delivery counts what became of the kept cycles that were to be sent as traces.
type Delivery struct {
	Delivered uint64 `json:"delivered"`
	Dropped   uint64 `json:"dropped"`
	// DroppedParts counts reports of stuck cycles, and async work of delivered ones.
	DroppedParts uint64 `json:"droppedParts"`
	DroppedWaits uint64 `json:"droppedWaits"`
	// RejectedSpans counts the spans that the receiver refused of a request that it took.
	RejectedSpans uint64 `json:"rejectedSpans"`
	// QueuedBytes is the size of the cycles that still wait.
	QueuedBytes int `json:"queuedBytes"`
}

func (d *Delivery) count(kind itemKind, delivered bool) {
	switch {
	case kind == wholeCycle && delivered:
		d.Delivered++
	case kind == wholeCycle:
		d.Dropped++
	case kind == wholeWait && !delivered:
		d.DroppedWaits++
	case !delivered:
		d.DroppedParts++
	}
}

// A traceSender sends whole traces, for all attachments, and outlives each of them. The
// SDK's batch processor would drop single spans, and so orphan their children.
type traceSender struct {
	to       Endpoint
	exporter *otlptrace.Exporter
	health   *receiverHealth
	// requestBytes is the size of a request, which shrinks if the receiver wants it smaller.
	requestBytes int

	mu      sync.Mutex
	changed *sync.Cond
	backlog backlog
	// sending is set while items are out of the backlog, and not yet counted.
	sending bool
	// stopped is set once nothing more will be sent.
	stopped bool
	total   Delivery
}

// firstRequestBytes is well within the 4 MiB that gRPC receivers take by default.
const firstRequestBytes = 1 << 20

// startTraceSender returns a sender. Once ctx ends, it drops all that it has or is given.
func startTraceSender(ctx context.Context, to Endpoint, queueBytes int, health *receiverHealth) (*traceSender, error) {
	client := to.traceClient()
	exporter, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, err
	}
	s := &traceSender{
		to: to, exporter: exporter, health: health,
		requestBytes: firstRequestBytes, backlog: newBacklog(queueBytes), sending: true,
	}
	s.changed = sync.NewCond(&s.mu)
	context.AfterFunc(ctx, func() {
		s.update(func() {
			s.stopped = true
			s.dropAll()
		})
	})
	go func() {
		s.ping(ctx, client)
		for batch := s.nextBatch(); batch != nil; batch = s.nextBatch() {
			for _, items := range groupByStream(batch) {
				s.send(ctx, items)
			}
		}
	}()
	return s, nil
}

// ping sends an empty request, which the protocol allows, so that the user hears at once of a receiver that is down.
func (s *traceSender) ping(ctx context.Context, client otlptrace.Client) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := export(ctx, traces, func(ctx context.Context) error { return client.UploadTraces(ctx, nil) })
	s.health.report(traces, s.to, err)
}

// update makes a change under the lock, and wakes whoever waits for one.
func (s *traceSender) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *traceSender) totals() Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.total
	d.QueuedBytes = s.backlog.bytes
	return d
}

func (s *traceSender) deliveryOf(stream *Stream) Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	return stream.delivery
}

func (s *traceSender) add(stream *Stream, id cycle.TraceID, kind itemKind, t tree) {
	s.update(func() {
		dropped := s.backlog.add(stream, id, kind, t)
		s.count(dropped, false)
		if s.stopped {
			s.dropAll()
		}
	})
}

// dropAll empties the backlog. The lock must be held.
func (s *traceSender) dropAll() { s.count(s.backlog.take(s.backlog.bytes), false) }

// nextBatch waits for items to send, and returns nil once there will be none.
func (s *traceSender) nextBatch() []*item {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		batch := s.backlog.take(s.requestBytes)
		s.sending = batch != nil
		s.changed.Broadcast()
		if batch != nil || s.stopped {
			return batch
		}
		s.changed.Wait()
	}
}

// isIdle reports whether nothing is left to send.
func (s *traceSender) isIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.hasWork()
}

// hasWork reports whether something is being sent, or waits for that. The lock must be held.
func (s *traceSender) hasWork() bool { return s.sending || s.backlog.bytes > 0 }

// waitUntilIdle returns once nothing is left to send.
func (s *traceSender) waitUntilIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.hasWork() {
		s.changed.Wait()
	}
}

// count counts items that have been delivered, or never will be. The lock must be held.
func (s *traceSender) count(items []*item, delivered bool) {
	for _, it := range items {
		s.total.count(it.kind, delivered)
		it.stream.delivery.count(it.kind, delivered)
		switch {
		case it.kind != wholeCycle:
		case delivered:
			it.stream.exemplars.add(it.id, it.trees[0].origin, it.trees[0].root.Duration)
		default:
			s.backlog.forgetTaken(it.id)
		}
	}
}

// groupByStream splits a batch into a request for each attachment, so that each knows
// how many of its own spans were rejected.
func groupByStream(batch []*item) (groups [][]*item) {
	index := map[*Stream]int{}
	for _, it := range batch {
		i, known := index[it.stream]
		if !known {
			i = len(groups)
			index[it.stream] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], it)
	}
	return groups
}

// send delivers the items of one attachment, or counts them as dropped.
func (s *traceSender) send(ctx context.Context, items []*item) {
	stream := items[0].stream
	partial, err := s.exportWithRetries(ctx, stream.spans.spansOf(items))
	if isTooLarge(err) && len(items) > 1 {
		s.sendInHalves(ctx, items)
		return
	}
	var rejected uint64
	if partial != nil {
		rejected = partial.rejected
		s.health.reportRejection(s.to, partial.why)
	}
	s.health.report(traces, s.to, err)
	s.update(func() {
		s.total.RejectedSpans += rejected
		stream.delivery.RejectedSpans += rejected
		s.count(items, err == nil)
	})
}

// exportWithRetries tries for as long as the receiver may yet take the spans.
func (s *traceSender) exportWithRetries(ctx context.Context, spans []sdktrace.ReadOnlySpan) (*partialSuccess, error) {
	send := func(ctx context.Context) error { return s.exporter.ExportSpans(ctx, spans) }
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		partial, err := export(ctx, traces, send)
		if !isRetryable(err) || ctx.Err() != nil {
			return partial, err
		}
		s.health.report(traces, s.to, err)
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
		}
	}
}

func (s *traceSender) sendInHalves(ctx context.Context, items []*item) {
	size := 0
	for _, it := range items {
		size += it.bytes
	}
	s.requestBytes = min(s.requestBytes, size/2)
	s.send(ctx, items[:len(items)/2])
	s.send(ctx, items[len(items)/2:])
}
