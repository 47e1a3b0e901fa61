package otlp

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// receiverHealth tells the user when a receiver stops taking data, once for each way in
// which it fails, and again when it has recovered.
type receiverHealth struct {
	notify diag.Notify

	mu sync.Mutex
	// down holds the signals whose latest export failed.
	down map[signal]bool
	// said holds the statuses that the user has heard of in this outage, with "" for no answer.
	said                            map[string]bool
	failed, delivered, saidRejected bool
}

func newReceiverHealth(notify diag.Notify) *receiverHealth {
	return &receiverHealth{notify: notify, down: map[signal]bool{}, said: map[string]bool{}}
}

// report takes the result of an export.
func (h *receiverHealth) report(s signal, to Endpoint, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	address := to.URL.Scheme + "://" + to.URL.Host
	wasDown := len(h.down) > 0
	if err == nil {
		h.delivered = true
		delete(h.down, s)
		if wasDown && len(h.down) == 0 {
			h.notify(diag.Notice{Text: "the receiver at " + address + " takes data again"})
		}
		return
	}
	if !wasDown {
		clear(h.said)
	}
	h.down[s], h.failed = true, true

	status, cause, fix := "", withoutRetries(err), noAnswerFix(to)
	if refusal, ok := errors.AsType[*refusalError](err); ok {
		status, cause, fix = refusal.status, refusal.Error(), refusal.fix(to)
	}
	// Once the receiver has answered, a request that runs out of time is no news.
	isNews := !h.said[status] && (status != "" || !wasDown)
	if isNews {
		h.said[status] = true
		h.notify(diag.Notice{Warning: true, Text: fmt.Sprintf("send %s to %s: %s", s, address, cause), Fix: fix})
	}
}

const usualPorts = "as a rule, port 4318 is http/protobuf and 4317 grpc"

func noAnswerFix(to Endpoint) string {
	return fmt.Sprintf("check that an OTLP receiver listens there for %s (%s)", to.Protocol, usualPorts)
}

// reportRejection tells of the first request that the receiver took only in part.
func (h *receiverHealth) reportRejection(to Endpoint, why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.saidRejected {
		return
	}
	h.saidRejected = true
	h.notify(diag.Notice{
		Warning: true,
		Text:    fmt.Sprintf("the receiver at %s took a request only in part: %s", to.URL.Host, shortLine(why)),
		Fix:     "what it rejects is not sent again",
	})
}

// forget is for a signal that may never be sent again, and so never be seen to recover.
func (h *receiverHealth) forget(s signal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.down, s)
}

// isDown reports whether the latest export of a signal failed.
func (h *receiverHealth) isDown() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.down) > 0
}

// onlyFailed reports whether there were exports, and all of them failed.
func (h *receiverHealth) onlyFailed() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failed && !h.delivered
}

// withoutRetries strips an exporter's error of its account of the retries.
func withoutRetries(err error) string {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err.Error()
	}
	text := err.Error()
	const marker = "desc = " // gRPC keeps only the text of a network error
	if i := strings.LastIndex(text, marker); i >= 0 {
		text = strings.Trim(text[i+len(marker):], `"`)
	}
	return shortLine(text)
}

// shortLine bounds what is shown of a receiver's answer, which may be a web page.
func shortLine(text string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(text), " "))
}
