package export

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

const scopeName = "github.com/schedprobe/schedprobe"

// OTLP sends kept cycles as traces, and figures over all cycles as metrics.
type OTLP struct {
	// ctx ends a while after Hurry, and with it every export.
	ctx     context.Context
	cancel  context.CancelFunc
	outage  *outage
	traces  *traces  // nil if they go nowhere
	metrics *metrics // likewise
}

// NewOTLP returns the output for one attachment. It does not wait for the receiver.
func NewOTLP(to Endpoints, h *cycle.Header, kinds []cycle.Kind, notify func(string)) (_ *OTLP, err error) {
	o := &OTLP{outage: &outage{notify: notify, down: map[string]bool{}}}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	res, err := describe(o.ctx, h)
	if err == nil && to.Traces.URL != nil {
		o.traces, err = newTraces(o.ctx, to.Traces, res, o.outage)
	}
	if err == nil && to.Metrics.URL != nil {
		o.metrics, err = newMetrics(o.ctx, to.Metrics, res, kinds, o.outage)
	}
	if err != nil {
		o.cancel()
		return nil, fmt.Errorf("set up OTLP: %w\ncheck the OTEL_* variables", err)
	}
	return o, nil
}

// LogTo sends the SDK's own complaints, which are of OTEL_* variables, to notify.
func LogTo(notify func(string)) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { notify("OpenTelemetry: " + err.Error()) }))
	otel.SetLogger(funcr.New(func(_, line string) { notify("OpenTelemetry: " + line) }, funcr.Options{}))
}

// describe makes the resource, which is the scheduler and not probe.
func describe(ctx context.Context, h *cycle.Header) (*resource.Resource, error) {
	return resource.New(ctx, resource.WithTelemetrySDK(), resource.WithAttributes(
		semconv.ServiceName(h.Profile), semconv.ServiceInstanceID(h.Target), semconv.HostName(h.Process.Host),
		semconv.ProcessPID(h.Process.PID), semconv.ProcessExecutableName(h.Process.Name), semconv.ProcessExecutablePath(h.Binary.Path),
		semconv.ProcessRuntimeName("go"), semconv.ProcessRuntimeVersion(h.Binary.GoVersion),
		semconv.TelemetryDistroName("schedprobe"), semconv.TelemetryDistroVersion(h.Version),
	), resource.WithFromEnv())
}

// Observers returns what must be told of every call and cycle.
func (o *OTLP) Observers() cycle.Observers {
	if o.metrics == nil {
		return nil
	}
	return cycle.Observers{o.metrics}
}

// Header tries the receiver, so that the user hears at once if it is down.
func (o *OTLP) Header(*cycle.Header) error {
	if o.traces != nil {
		o.traces.greet(o.ctx)
	}
	return nil
}

// Cycle implements cycle.Output.
func (o *OTLP) Cycle(c *cycle.Cycle) error {
	if o.traces == nil {
		return nil
	}
	return o.traces.add(o.ctx, c)
}

// Async implements cycle.Output.
func (o *OTLP) Async(a *cycle.Async) error {
	if o.traces == nil {
		return nil
	}
	return o.traces.addBelow(o.ctx, a.TraceID, a.Root, a.Start.Time, []attribute.KeyValue{
		attribute.Bool("async", true), attribute.Stringer("detail", a.Detail), attribute.Bool("complete", a.Complete),
	})
}

// Stuck implements cycle.Output.
func (o *OTLP) Stuck(s *cycle.Stuck) error {
	if o.traces == nil {
		return nil
	}
	return o.traces.addStuck(o.ctx, s)
}

// SetOpen says whether a cycle is open, and its age. It does not block.
func (o *OTLP) SetOpen(open bool, age time.Duration) {
	if o.metrics != nil && open {
		o.metrics.openAge.Store(int64(age))
	} else if o.metrics != nil {
		o.metrics.openAge.Store(0)
	}
}

// Flush implements cycle.Output.
func (o *OTLP) Flush() error {
	if o.traces == nil {
		return nil
	}
	return o.traces.send(o.ctx)
}

// ErrUnreached means that the receiver never took anything. The user has been told why.
var ErrUnreached = errors.New("the OTLP receiver was never reached")

// Summary sends the metrics for the last time if it is the final one.
func (o *OTLP) Summary(s *cycle.Summary) error {
	if !s.Final {
		return nil
	}
	defer o.cancel()
	// The outage has had any error that matters.
	if o.metrics != nil {
		_ = o.metrics.provider.Shutdown(o.ctx)
	}
	if o.traces != nil {
		_ = o.traces.exporter.Shutdown(o.ctx)
	}
	if _, delivered := o.outage.state(); !delivered {
		return ErrUnreached
	}
	return nil
}

// Hurry bounds the time that all exports from now on may take together.
func (o *OTLP) Hurry() {
	const patience, patienceInOutage = 5 * time.Second, time.Second
	time.AfterFunc(patience, o.cancel)
	time.AfterFunc(patienceInOutage, func() {
		if down, _ := o.outage.state(); down {
			o.cancel()
		}
	})
}
