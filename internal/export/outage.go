package export

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// An outage tells the user once when a receiver stops taking data, and once when
// it takes it again.
type outage struct {
	notify diag.Notify

	mu sync.Mutex
	// down holds the signals whose latest export failed.
	down                            map[string]bool
	failed, delivered, saidRejected bool
}

func (o *outage) report(signal string, to Endpoint, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.down)
	if err == nil {
		delete(o.down, signal)
		o.delivered = true
	} else {
		o.down[signal], o.failed = true, true
	}
	address := to.URL.Scheme + "://" + to.URL.Host
	switch {
	case before == 0 && err != nil:
		o.notify(diag.Notice{Warning: true, Text: fmt.Sprintf("send %s to %s: %s", signal, address, cause(err)),
			Fix: fmt.Sprintf("check that an OTLP receiver listens there for %s (as a rule, port 4318 is http/protobuf and 4317 grpc)",
				to.Protocol)})
	case before > 0 && len(o.down) == 0:
		o.notify(diag.Notice{Text: "the receiver at " + address + " takes data again"})
	}
}

// rejected tells of the first request that the receiver took only in part.
func (o *outage) rejected(to Endpoint, why string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.saidRejected {
		o.saidRejected = true
		o.notify(diag.Notice{Warning: true, Text: fmt.Sprintf("the receiver at %s took a request only in part: %.*s", to.URL.Host, maxCause, why), Fix: "what it rejects is not sent again"})
	}
}

// forget is for a signal that may never be sent again, and so never be seen to recover.
func (o *outage) forget(signal string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.down, signal)
}

func (o *outage) state() (down, unreached bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.down) > 0, o.failed && !o.delivered
}

// maxCause bounds what is shown of a receiver's answer, which may be a web page.
const maxCause = 300

// cause strips an exporter's error of its account of the retries.
func cause(err error) string {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	text := err.Error()
	if i := strings.LastIndex(text, "desc = "); i >= 0 { // gRPC keeps only the text
		text = strings.Trim(text[i+len("desc = "):], `"`)
	}
	return fmt.Sprintf("%.*s", maxCause, strings.Join(strings.Fields(text), " "))
}
