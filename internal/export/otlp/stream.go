package otlp

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
)

// A Stream is the telemetry of one attachment. As an output it never blocks.
type Stream struct {
	cycle.Discard
	telemetry *Telemetry
	spans     *spanMaker
	// provider, metrics and load are nil if metrics go nowhere.
	provider  *meterProvider
	metrics   *instruments
	load      *loadInstruments
	exemplars exemplars
	// delivery is under the sender's lock.
	delivery Delivery
}

// Attach returns the stream for an attachment, which must be closed.
func (t *Telemetry) Attach(h *cycle.Header) (*Stream, error) {
	res, err := resourceOf(t.ctx, h)
	if errors.Is(err, resource.ErrPartialResource) {
		t.config.Notify(diag.Warning(diag.WithFix(err, "write OTEL_RESOURCE_ATTRIBUTES as key=value,key=value")))
		err = nil
	}
	if err != nil {
		return nil, setUpError(err)
	}
	s := &Stream{telemetry: t, spans: newSpanMaker(res)}
	if t.config.To.Metrics.URL == nil && t.config.Scraper == nil {
		return s, nil
	}
	s.provider, err = t.newMeterProvider(h.Profile, res, &s.exemplars)
	if err != nil {
		return nil, setUpError(err)
	}
	s.metrics, err = newInstruments(s.provider.Meter(scopeName), h.Kinds)
	if err == nil {
		s.load, err = newLoadInstruments(s.provider.Meter(scopeName))
	}
	return s, setUpError(err)
}

// resourceOf makes the resource, which is the scheduler and not probe.
func resourceOf(ctx context.Context, h *cycle.Header) (*resource.Resource, error) {
	list := []attribute.KeyValue{
		semconv.ServiceName(h.Profile), semconv.ServiceInstanceID(h.Target), semconv.HostName(h.Process.Host),
		semconv.ProcessPID(h.Process.PID), semconv.ProcessExecutableName(h.Process.Name),
		semconv.ProcessExecutablePath(h.Binary.Path),
		semconv.ProcessRuntimeName("go"), semconv.ProcessRuntimeVersion(h.Binary.GoVersion),
		semconv.TelemetryDistroName("schedprobe"), semconv.TelemetryDistroVersion(h.Version),
	}
	if h.Process.Container != "" {
		list = append(list, semconv.ContainerID(h.Process.Container))
	}
	// A static pod's cgroup has a hash of its manifest, which is not the UID that the API gives it.
	if strings.Contains(h.Process.Pod, "-") {
		list = append(list, semconv.K8SPodUID(h.Process.Pod))
	}
	return resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(list...), resource.WithFromEnv())
}

// Observers returns what must be told of every call and cycle.
func (s *Stream) Observers() cycle.Observers {
	if s.metrics == nil {
		return nil
	}
	return cycle.Observers{s.metrics}
}

// LifecycleObservers returns what must be told of every wait, and of the load.
func (s *Stream) LifecycleObservers() []cycle.LifecycleObserver {
	if s.load == nil {
		return nil
	}
	return []cycle.LifecycleObserver{s.load}
}

func (s *Stream) add(id cycle.TraceID, kind itemKind, t tree) error {
	if sender := s.telemetry.sender; sender != nil {
		sender.add(s, id, kind, t)
	}
	return nil
}

// Cycle implements cycle.Output.
func (s *Stream) Cycle(c *cycle.Cycle) error {
	if s.metrics != nil {
		s.metrics.kept.Add(context.Background(), 1)
	}
	return s.add(c.TraceID, wholeCycle, tree{root: c.Root, origin: c.Start.Time, attributes: cycleAttributes(c)})
}

// Async implements cycle.Output.
func (s *Stream) Async(a *cycle.Async) error {
	return s.add(a.TraceID, asyncWork, tree{root: a.Root, origin: a.Start.Time, attributes: []attribute.KeyValue{
		attribute.Bool("async", true), attribute.Stringer("detail", a.Detail), attribute.Bool("complete", a.Complete),
	}})
}

// Stuck adds the open spans to the trace of a cycle whose own root may never come.
func (s *Stream) Stuck(stuck *cycle.Stuck) error {
	list := []attribute.KeyValue{attribute.Bool("stuck", true), attribute.Int64("ageNs", int64(stuck.Age))}
	list = diagnosisAttributes(list, &stuck.Diagnosis, stuck.Stack)
	if stuck.Number != nil {
		list = append(list, attribute.Int64("number", int64(*stuck.Number)))
	}
	return s.add(stuck.TraceID, stuckReport, tree{root: stuck.Root, origin: stuck.Start.Time, attributes: list})
}

// Summary implements cycle.Output.
func (s *Stream) Summary(sum *cycle.Summary) error {
	if s.metrics != nil {
		s.metrics.takeSummary(sum)
		if sum.Load != nil {
			s.load.ObserveLoad(sum.Load)
		}
	}
	return nil
}

// SetOpenAge gives the age of the open cycle, or 0.
func (s *Stream) SetOpenAge(age time.Duration) {
	if s.metrics != nil {
		s.metrics.openAge.Store(int64(age))
	}
}

// Close sends the metrics for the last time. Its cycles stay queued. After
// BeginShutdown, it also waits for them.
func (s *Stream) Close() {
	t := s.telemetry
	if s.provider != nil {
		s.provider.close(t.ctx)
		if !t.shuttingDown.Load() {
			t.health.forget(metrics)
		}
	}
	if t.sender != nil && t.shuttingDown.Load() {
		t.sender.waitUntilIdle()
	}
}

// Delivery returns what has become of its cycles so far.
func (s *Stream) Delivery() Delivery {
	if s.telemetry.sender == nil {
		return Delivery{}
	}
	return s.telemetry.sender.deliveryOf(s)
}
