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
	// outages holds those of the signals whose latest export failed.
	outages                              map[signal]*outage
	failed, delivered, reportedRejection bool
	// awaited is the receiver of traces, until the first export to it has ended.
	awaited string
}

// An outage is a run of failed exports of one signal.
type outage struct {
	address string
	// statuses holds the receiver's answers so far, with "" for no answer.
	statuses map[string]bool
	// reported is set once the user has heard of it.
	reported bool
}

func newReceiverHealth(notify diag.Notify) *receiverHealth {
	return &receiverHealth{notify: notify, outages: map[signal]*outage{}}
}

func addressOf(to Endpoint) string { return to.URL.Scheme + "://" + to.URL.Host }

// report takes the result of an export.
func (h *receiverHealth) report(s signal, to Endpoint, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s == traces {
		h.awaited = ""
	}
	if err == nil {
		h.noteSuccess(s)
		return
	}
	h.failed = true
	status := ""
	cause, fix := networkCause(err), noAnswerFix(to)
	if refusal, ok := errors.AsType[*refusalError](err); ok {
		status, cause, fix = refusal.status, refusal.Error(), refusal.fix(to)
	}
	o := h.outages[s]
	if o == nil {
		o = &outage{address: addressOf(to), statuses: map[string]bool{}}
		h.outages[s] = o
	}
	// Once the receiver has answered, a request that runs out of time is no news.
	isKnown := o.statuses[status] || status == "" && o.reported
	// A receiver that is down gets one warning, and that names the traces, which are lost for good.
	coveredByTraces := s == metrics && (o.address == h.awaited || h.outages[traces].covers(o.address, status))
	if isKnown || coveredByTraces {
		return
	}
	o.statuses[status], o.reported = true, true
	h.notify(diag.Notice{Warning: true, Text: fmt.Sprintf("send %s to %s: %s", s, o.address, cause), Fix: fix})
}

// covers reports whether an outage, which may be nil, has already told of the same fault of the same receiver.
func (o *outage) covers(address, status string) bool {
	return o != nil && o.address == address && o.statuses[status]
}

func (h *receiverHealth) noteSuccess(s signal) {
	h.delivered = true
	ended := h.outages[s]
	delete(h.outages, s)
	if ended == nil || !ended.reported {
		return
	}
	what := "data"
	for _, other := range h.outages {
		if other.reported {
			what = string(s)
		}
	}
	h.notify(diag.Notice{Text: "the receiver at " + ended.address + " takes " + what + " again"})
}

const usualPorts = "the usual ports are 4318 for http/protobuf and 4317 for grpc"

func noAnswerFix(to Endpoint) string {
	return fmt.Sprintf("check that an OTLP receiver listens there for %s (%s)", to.Protocol, usualPorts)
}

// reportRejection tells of the first request that the receiver took only in part.
func (h *receiverHealth) reportRejection(to Endpoint, why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reportedRejection {
		return
	}
	h.reportedRejection = true
	h.notify(diag.Notice{
		Warning: true,
		Text:    fmt.Sprintf("the receiver at %s rejected some of the data: %s", to.URL.Host, shortLine(why)),
		Fix:     "rejected data is not sent again: check the receiver's log and limits",
	})
}

// forget drops the outage of a signal that may never be sent again, and so would never be seen to recover.
func (h *receiverHealth) forget(s signal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.outages, s)
}

// isDown reports whether the latest export of a signal failed.
func (h *receiverHealth) isDown(s signal) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.outages[s] != nil
}

// onlyFailed reports whether there were exports, and all of them failed.
func (h *receiverHealth) onlyFailed() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failed && !h.delivered
}

// networkCause strips an error of the layers that have wrapped it.
func networkCause(err error) string {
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
