package otlp

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
	"github.com/schedprobe/schedprobe/internal/diag"
)

const cycleSize = 10

func numbered(n int) *cycle.Cycle {
	c := cycletest.Random(uint64(n), cycleSize)
	c.TraceID = cycle.TraceID{0: byte(n), 1: byte(n >> 8), 15: 1}
	return c
}

// sendTo sends so many cycles to a receiver that is given each request's number, from 0, and its spans.
func sendTo(t *testing.T, cycles int, answer func(w http.ResponseWriter, request, spans int)) Delivery {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=team%20a")
	t.Setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
	var mu sync.Mutex
	requests, queued := 0, make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-queued
		mu.Lock()
		defer mu.Unlock()
		var request collector.ExportTraceServiceRequest
		unpacked, err := gzip.NewReader(r.Body)
		if err != nil || r.Header.Get("X-Tenant") != "team a" {
			t.Errorf("the headers are %v: %v", r.Header, err)
			return
		}
		body, _ := io.ReadAll(unpacked)
		if proto.Unmarshal(body, &request) == nil && len(request.ResourceSpans) > 0 {
			answer(w, requests, len(request.ResourceSpans[0].ScopeSpans[0].Spans))
			requests++
		}
	}))
	defer server.Close()
	url, _ := ParseEndpoint(server.URL + "/v1/traces")
	telemetry, err := Start(Config{To: Endpoints{Traces: Endpoint{url, HTTP}}, Notify: func(diag.Notice) {}})
	if err != nil {
		t.Fatal(err)
	}
	defer telemetry.cancel()
	stream, err := telemetry.Attach(&cycle.Header{})
	if err != nil {
		t.Fatal(err)
	}
	for n := range cycles {
		_ = stream.Cycle(numbered(n))
	}
	close(queued)
	telemetry.sender.waitUntilIdle()
	return telemetry.Delivery()
}

func TestOnlyWhatTheSpecificationSaysIsRetried(t *testing.T) {
	for code, want := range map[int]Delivery{
		429: {Delivered: 1}, 502: {Delivered: 1}, 503: {Delivered: 1}, 504: {Delivered: 1},
		400: {Dropped: 1}, 401: {Dropped: 1}, 500: {Dropped: 1},
	} {
		got := sendTo(t, 1, func(w http.ResponseWriter, request, _ int) {
			if request == 0 {
				w.WriteHeader(code)
			}
		})
		if got != want {
			t.Errorf("after %d: %+v", code, got)
		}
	}
}

func TestRetriesOutlastTheExportersTimeout(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "100")
	got := sendTo(t, 1, func(w http.ResponseWriter, request, _ int) {
		if request < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	if got != (Delivery{Delivered: 1}) {
		t.Errorf("%+v", got)
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	var asked time.Time
	sendTo(t, 1, func(w http.ResponseWriter, request, _ int) {
		if request == 0 {
			asked = time.Now()
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		} else if time.Since(asked) < time.Second {
			t.Errorf("it came again after %v", time.Since(asked))
		}
	})
}

func TestRejectedSpansAreCountedApartAndNotSentAgain(t *testing.T) {
	got := sendTo(t, 3, func(w http.ResponseWriter, request, _ int) {
		if request > 0 {
			t.Error("they came again")
		}
		partial := &collector.ExportTracePartialSuccess{RejectedSpans: 7, ErrorMessage: "old (1 spans rejected)\n"}
		body, _ := proto.Marshal(&collector.ExportTraceServiceResponse{PartialSuccess: partial})
		w.Header().Set("Content-Type", "application/x-protobuf")
		_, _ = w.Write(body)
	})
	if got != (Delivery{Delivered: 3, RejectedSpans: 7}) {
		t.Errorf("%+v", got)
	}
}

func TestRequestThatIsTooLargeIsSplitBetweenCycles(t *testing.T) {
	got := sendTo(t, 20, func(w http.ResponseWriter, _, spans int) {
		if spans%cycleSize != 0 {
			t.Errorf("a request has %d spans", spans)
		}
		if spans > 3*cycleSize {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	})
	if got != (Delivery{Delivered: 20}) {
		t.Errorf("%+v", got)
	}
}

func TestRefusalIsNotJudgedByItsWords(t *testing.T) {
	got := sendTo(t, 1, func(w http.ResponseWriter, request, _ int) {
		if request == 0 {
			http.Error(w, "exporter export timeout", http.StatusInternalServerError)
		}
	})
	if got != (Delivery{Dropped: 1}) {
		t.Errorf("%+v", got)
	}
}
