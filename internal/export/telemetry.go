package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/otel"

	"github.com/schedprobe/schedprobe/internal/diag"
)

const scopeName = "github.com/schedprobe/schedprobe"

// Telemetry sends kept cycles as traces and figures over all cycles as metrics, for
// any number of attachments.
type Telemetry struct {
	Config
	// ctx ends a while after Hurry, and with it every export.
	ctx     context.Context
	cancel  context.CancelFunc
	hurried atomic.Bool
	outage  *outage
	courier *courier // nil if traces go nowhere
}

// Config says where telemetry goes.
type Config struct {
	To Endpoints
	// Scraped, if not nil, has the metrics too.
	Scraped *Prometheus
	// QueueBytes bounds the cycles that wait for the receiver; 0 for DefaultQueueBytes.
	QueueBytes int
	// Notify tells the user something. It must not block.
	Notify diag.Notify
}

// DefaultQueueBytes holds some minutes of an incident.
const DefaultQueueBytes = 32 << 20

// Start does not wait for the receiver.
func Start(c Config) (_ *Telemetry, err error) {
	// The SDK's own complaints are of OTEL_* variables.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { c.Notify(diag.Notice{Warning: true, Text: "OpenTelemetry: " + err.Error()}) }))
	otel.SetLogger(funcr.New(func(_, line string) { c.Notify(diag.Notice{Warning: true, Text: "OpenTelemetry: " + line}) }, funcr.Options{}))
	t := &Telemetry{Config: c, outage: &outage{notify: c.Notify, down: map[string]bool{}}}
	if t.ctx, t.cancel = context.WithCancel(context.Background()); c.To.Traces.URL != nil {
		t.courier, err = startCourier(t.ctx, c.To.Traces, cmp.Or(c.QueueBytes, DefaultQueueBytes), t.outage)
	}
	if c.Scraped != nil {
		c.Scraped.watch(t)
	}
	return t, setUpError(err)
}

func setUpError(err error) error {
	if err != nil {
		return fmt.Errorf("set up OTLP: %w\ncheck the OTEL_* variables", err)
	}
	return nil
}

// Delivery returns the totals of all attachments.
func (t *Telemetry) Delivery() (d Delivery) {
	if c := t.courier; c != nil {
		c.locked(func() { d, d.QueuedBytes = c.total, c.backlog.bytes })
	}
	return d
}

// patience is how long all exports may take together once the end has come, unless the
// receiver is known to be down.
const patience, patienceInOutage = 3 * time.Second, 1500 * time.Millisecond

// Hurry says that the end has come.
func (t *Telemetry) Hurry() {
	if t.hurried.Swap(true) {
		return
	}
	time.AfterFunc(patience, t.cancel)
	time.AfterFunc(patienceInOutage, func() {
		if down, _ := t.outage.state(); down {
			t.cancel()
		}
	})
}

// CatchUp waits until at most so many bytes are left to send. It reports whether the
// receiver kept taking them.
func (t *Telemetry) CatchUp(bytes int) bool {
	for t.Delivery().QueuedBytes > bytes {
		if down, _ := t.outage.state(); down {
			return false
		}
		time.Sleep(time.Millisecond)
	}
	return true
}

// ErrUnreached means that the receiver never took anything. The user has been told why.
var ErrUnreached = errors.New("the OTLP receiver was never reached")

// Close sends what it can in the time that Hurry allows, and drops the rest.
func (t *Telemetry) Close() error {
	defer t.cancel()
	if t.Hurry(); t.courier != nil {
		t.courier.wait()
		_ = t.courier.exporter.Shutdown(t.ctx) // the outage has had any error that matters
	}
	if _, unreached := t.outage.state(); unreached {
		return ErrUnreached
	}
	return nil
}
