package otlp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/schedprobe/schedprobe/internal/diag"
)

func endpointAt(t *testing.T, address string, p Protocol) Endpoint {
	t.Helper()
	url, err := ParseEndpoint(address)
	if err != nil {
		t.Fatal(err)
	}
	return Endpoint{URL: url, Protocol: p}
}

// firstNotice returns what the user first hears of a receiver of traces.
func firstNotice(t *testing.T, to Endpoint) diag.Notice {
	t.Helper()
	notices := make(chan diag.Notice, 16)
	telemetry, err := Start(Config{To: Endpoints{Traces: to}, Notify: func(n diag.Notice) { notices <- n }})
	if err != nil {
		t.Fatal(err)
	}
	defer telemetry.cancel()
	return <-notices
}

func httpReceiver(t *testing.T, code int) Endpoint {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		body, _ := proto.Marshal(status.New(codes.Unknown, "not\nnow").Proto())
		w.Header().Set("Content-Type", "application/x-protobuf")
		w.WriteHeader(code)
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return endpointAt(t, server.URL, HTTP)
}

func grpcReceiver(t *testing.T, code codes.Code) Endpoint {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	refuse := func(any, grpc.ServerStream) error { return status.Error(code, "not now") }
	server := grpc.NewServer(grpc.UnknownServiceHandler(refuse))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return endpointAt(t, "http://"+listener.Addr().String(), GRPC)
}

func TestReceiversAnswerIsReportedAsThat(t *testing.T) {
	for answer, c := range map[string]struct {
		to  Endpoint
		fix string
	}{
		"429 Too Many Requests":     {httpReceiver(t, 429), "the receiver is rate limiting"},
		"503 Service Unavailable":   {httpReceiver(t, 503), "the receiver is rate limiting"},
		"401 Unauthorized":          {httpReceiver(t, 401), "set the receiver's credentials"},
		"404 Not Found":             {httpReceiver(t, 404), "check the URL"},
		"500 Internal Server Error": {httpReceiver(t, 500), "look for the reason"},
		"ResourceExhausted":         {grpcReceiver(t, codes.ResourceExhausted), "the receiver is rate limiting"},
		"Unavailable":               {grpcReceiver(t, codes.Unavailable), "the receiver is rate limiting"},
		"Unauthenticated":           {grpcReceiver(t, codes.Unauthenticated), "set the receiver's credentials"},
	} {
		got := firstNotice(t, c.to)
		want := "send traces to " + c.to.URL.String() + ": the receiver answers " + answer + ": not now"
		if got.Text != want || !strings.HasPrefix(got.Fix, c.fix) {
			t.Errorf("got %+v, want %q and %q", got, want, c.fix)
		}
	}
}

func TestAnswerToMetricsIsReportedAsThat(t *testing.T) {
	to := httpReceiver(t, http.StatusTooManyRequests)
	exporter, err := to.metricExporter(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, err = export(t.Context(), metrics, func(ctx context.Context) error {
		return exporter.Export(ctx, &metricdata.ResourceMetrics{Resource: resource.Empty()})
	})
	if err == nil || err.Error() != "the receiver answers 429 Too Many Requests: not now" {
		t.Errorf("got %v", err)
	}
}

func TestAbsentReceiverIsReportedAsThat(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	for _, protocol := range []Protocol{HTTP, GRPC} {
		got := firstNotice(t, endpointAt(t, server.URL, protocol))
		if !strings.Contains(got.Text, "connection refused") || !strings.Contains(got.Fix, "listens there") {
			t.Errorf("over %s: %+v", protocol, got)
		}
	}
}

func TestEachWayOfFailingIsToldOnceInAnOutage(t *testing.T) {
	var got []string
	health := newReceiverHealth(func(n diag.Notice) { got = append(got, n.Text) })
	to := endpointAt(t, "http://localhost", HTTP)
	absent, limited := errors.New("absent"), httpRefusal(http.StatusTooManyRequests, "")
	for _, err := range []error{absent, absent, limited, absent, limited, nil, nil, limited} {
		health.report(traces, to, err)
	}
	want := []string{
		"send traces to http://localhost: absent",
		"send traces to http://localhost: the receiver answers 429 Too Many Requests",
		"the receiver at http://localhost takes data again",
		"send traces to http://localhost: the receiver answers 429 Too Many Requests",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOutageOfOneSignalHidesNoneOfTheOther(t *testing.T) {
	var got []string
	health := newReceiverHealth(func(n diag.Notice) { got = append(got, n.Text) })
	to := endpointAt(t, "http://localhost", HTTP)
	absent, notFound := errors.New("absent"), httpRefusal(http.StatusNotFound, "")
	health.awaited = addressOf(to)
	health.report(metrics, to, absent)
	health.report(traces, to, absent)
	health.report(metrics, to, absent)
	health.report(traces, to, nil)
	health.report(metrics, to, notFound)
	health.report(traces, to, absent)
	health.report(traces, to, nil)
	health.report(metrics, to, nil)
	want := []string{
		"send traces to http://localhost: absent",
		"the receiver at http://localhost takes data again",
		"send metrics to http://localhost: the receiver answers 404 Not Found",
		"send traces to http://localhost: absent",
		"the receiver at http://localhost takes traces again",
		"the receiver at http://localhost takes data again",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
