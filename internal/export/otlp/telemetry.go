// Package otlp sends kept cycles as OpenTelemetry traces, and figures over all cycles as metrics.
package otlp

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/schedprobe/schedprobe/internal/diag"
)

const scopeName = "github.com/schedprobe/schedprobe"

// Telemetry is the connection to a receiver, which any number of attachments share.
type Telemetry struct {
	config Config
	// ctx ends a while after BeginShutdown, and with it every export.
	ctx          context.Context
	cancel       context.CancelFunc
	shuttingDown atomic.Bool
	health       *receiverHealth
	sender       *traceSender // nil if traces go nowhere
}

// Config says where telemetry goes.
type Config struct {
	To Endpoints
	// Scraper, unless it is nil, has the metrics too.
	Scraper Scraper
	// QueueBytes bounds the cycles that wait for the receiver. 0 stands for DefaultQueueBytes.
	QueueBytes int
	Notify     diag.Notify
}

// A Scraper serves metrics to whoever asks for them.
type Scraper interface {
	// AddScheduler returns a reader whose metrics are served until remove is called.
	AddScheduler(profile string) (_ sdkmetric.Reader, remove func(), _ error)
}

// DefaultQueueBytes holds some minutes of an incident.
const DefaultQueueBytes = 32 << 20

// Start returns a Telemetry, which must be closed. It does not wait for the receiver.
func Start(c Config) (_ *Telemetry, err error) {
	// The SDK's own complaints are about OTEL_* variables.
	warn := func(text string) { c.Notify(diag.Notice{Warning: true, Text: "OpenTelemetry: " + text}) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { warn(err.Error()) }))
	otel.SetLogger(funcr.New(func(_, line string) { warn(line) }, funcr.Options{}))

	t := &Telemetry{config: c, health: newReceiverHealth(c.Notify)}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	if c.To.Traces.URL != nil {
		t.health.awaited = addressOf(c.To.Traces)
		t.sender, err = startTraceSender(t.ctx, c.To.Traces, cmp.Or(c.QueueBytes, DefaultQueueBytes), t.health)
	}
	return t, setUpError(err)
}

func setUpError(err error) error {
	if err == nil {
		return nil
	}
	return &diag.Error{Step: "set up OTLP", Cause: err, Fix: "check the OTEL_* variables"}
}

// Delivery returns the totals of all attachments.
func (t *Telemetry) Delivery() Delivery {
	if t.sender == nil {
		return Delivery{}
	}
	return t.sender.totals()
}

// All exports together may take so long after BeginShutdown, or less if the receiver is known to be down.
const (
	shutdownTimeout         = 3 * time.Second
	shutdownTimeoutInOutage = 1500 * time.Millisecond
)

// BeginShutdown starts the time that is left for sending.
func (t *Telemetry) BeginShutdown() {
	if t.shuttingDown.Swap(true) {
		return
	}
	time.AfterFunc(shutdownTimeout, t.cancel)
	time.AfterFunc(shutdownTimeoutInOutage, func() {
		// Traces that are being taken get the whole time, whatever becomes of the metrics.
		hasNoTraces := t.sender == nil || t.sender.isIdle()
		if t.health.isDown(traces) || t.health.isDown(metrics) && hasNoTraces {
			t.cancel()
		}
	})
}

// CatchUp waits until at most so many bytes are left to send. It reports whether the
// receiver kept taking them.
func (t *Telemetry) CatchUp(bytes int) bool {
	for t.Delivery().QueuedBytes > bytes {
		if t.health.isDown(traces) {
			return false
		}
		time.Sleep(time.Millisecond)
	}
	return true
}

// ErrNothingDelivered means that the receiver never took anything. The user has been told why.
var ErrNothingDelivered = errors.New("the OTLP receiver did not accept any data")

// Close sends what it can in the time that BeginShutdown allows, and drops the rest.
func (t *Telemetry) Close() error {
	defer t.cancel()
	t.BeginShutdown()
	if t.sender != nil {
		t.sender.waitUntilIdle()
		_ = t.sender.exporter.Shutdown(t.ctx) // the user has heard of any error that matters
	}
	if t.health.onlyFailed() {
		return ErrNothingDelivered
	}
	return nil
}
