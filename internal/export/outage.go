package export

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
)

// An outage tells the user once when a receiver stops taking data, and once when
// it takes it again.
type outage struct {
	notify func(string)

	mu sync.Mutex
	// down holds the signals whose latest export failed.
	down      map[string]bool
	delivered bool
}

func (o *outage) report(signal string, to Endpoint, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.down)
	if err == nil {
		delete(o.down, signal)
		o.delivered = true
	} else {
		o.down[signal] = true
	}
	address := to.URL.Scheme + "://" + to.URL.Host
	switch {
	case before == 0 && err != nil:
		o.notify(fmt.Sprintf("send %s to %s: %s\ntracing goes on; check that an OTLP receiver listens there for %s (as a rule, port 4318 is http/protobuf and 4317 grpc)",
			signal, address, cause(err), to.Protocol))
	case before > 0 && len(o.down) == 0:
		o.notify("the receiver at " + address + " takes data again")
	}
}

func (o *outage) state() (down, delivered bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.down) > 0, o.delivered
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
