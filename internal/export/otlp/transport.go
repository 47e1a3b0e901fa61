package otlp

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// The exporters' own first wait is 5 s, and gRPC's longest between two connections is
// two minutes, which would prolong a short outage.
const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 2 * time.Second
)

// traceClient returns a client that retries until its timeout.
func (e Endpoint) traceClient() otlptrace.Client {
	retry := otlptracehttp.RetryConfig{Enabled: true, InitialInterval: firstRetry, MaxInterval: longestRetry}
	if e.Protocol == GRPC {
		return otlptracegrpc.NewClient(
			otlptracegrpc.WithEndpointURL(e.URL.String()),
			otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)),
			otlptracegrpc.WithDialOption(grpcOptions()...),
		)
	}
	return otlptracehttp.NewClient(
		otlptracehttp.WithEndpointURL(e.URL.String()),
		otlptracehttp.WithRetry(retry),
		otlptracehttp.WithHTTPClient(httpClient(traces)),
	)
}

// metricExporter returns an exporter that retries only for deltas. The next export of
// cumulative metrics makes up for one that failed.
func (e Endpoint) metricExporter(ctx context.Context) (metric.Exporter, error) {
	preference := getenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE")
	deltas := preference != "" && !strings.EqualFold(preference, "cumulative")
	retry := otlpmetrichttp.RetryConfig{Enabled: deltas, InitialInterval: firstRetry, MaxInterval: longestRetry}
	if e.Protocol == GRPC {
		return otlpmetricgrpc.New(ctx,
			otlpmetricgrpc.WithEndpointURL(e.URL.String()),
			otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig(retry)),
			otlpmetricgrpc.WithDialOption(grpcOptions()...),
		)
	}
	return otlpmetrichttp.New(ctx,
		otlpmetrichttp.WithEndpointURL(e.URL.String()),
		otlpmetrichttp.WithRetry(retry),
		otlpmetrichttp.WithHTTPClient(httpClient(metrics)),
	)
}

// The exporters' errors leave out the status of an answer that they retry, and gRPC has one
// code for a server that is absent and for one that says it is unavailable. So the transports
// note each answer in a lastAnswer, which they find in the request's context.
type lastAnswer struct {
	// refusal is nil if the latest request succeeded, or got no answer.
	refusal *refusalError
}

type lastAnswerKey struct{}

func noteAnswer(ctx context.Context, refusal *refusalError) {
	// A request that was cut short by the export's own timeout says nothing new.
	if last, ok := ctx.Value(lastAnswerKey{}).(*lastAnswer); ok && ctx.Err() == nil {
		last.refusal = refusal
	}
}

// export runs one export of a signal, with its retries, within the signal's timeout. The
// error is a *refusalError if the receiver's last answer was one.
func export(ctx context.Context, s signal, send func(context.Context) error) error {
	if timeout := timeoutOf(s); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var last lastAnswer
	err := send(context.WithValue(ctx, lastAnswerKey{}, &last))
	if err == nil || last.refusal == nil {
		return err
	}
	last.refusal.cause = err
	return last.refusal
}

// timeoutOf returns the time that an export may take. 0 is no limit.
func timeoutOf(s signal) time.Duration {
	milliseconds, err := strconv.Atoi(s.setting("TIMEOUT").value)
	if err != nil {
		return 10 * time.Second // the specification's default
	}
	return time.Duration(milliseconds) * time.Millisecond
}

func grpcOptions() []grpc.DialOption {
	pauses := backoff.DefaultConfig
	pauses.BaseDelay, pauses.MaxDelay = firstRetry, longestRetry
	return []grpc.DialOption{
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: 20 * time.Second}),
		grpc.WithChainUnaryInterceptor(noteGRPCAnswer),
	}
}

func noteGRPCAnswer(
	ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	// Every answer of a server has a content type, in its header or in its trailer.
	var header, trailer metadata.MD
	err := invoke(ctx, method, request, reply, conn, append(options, grpc.Header(&header), grpc.Trailer(&trailer))...)
	answered := len(header)+len(trailer) > 0
	switch {
	case status.Code(err) == codes.DeadlineExceeded: // the server may notice the timeout before ctx does
	case err != nil && answered:
		noteAnswer(ctx, grpcRefusal(status.Convert(err)))
	default:
		noteAnswer(ctx, nil)
	}
	return err
}

// httpClient returns a client that notes answers. An exporter that is given a client
// ignores the variables for TLS and for the timeout, so those are applied here and in export.
func httpClient(s signal) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = tlsConfigOf(s)
	return &http.Client{Transport: notingTransport{transport}}
}

// tlsConfigOf passes over a file that cannot be read. The exporter reads it too, and warns of that.
func tlsConfigOf(s signal) *tls.Config {
	config := &tls.Config{}
	if authorities, err := os.ReadFile(s.setting("CERTIFICATE").value); err == nil {
		pool := x509.NewCertPool()
		if pool.AppendCertsFromPEM(authorities) {
			config.RootCAs = pool
		}
	}
	certificate, key := s.setting("CLIENT_CERTIFICATE").value, s.setting("CLIENT_KEY").value
	if pair, err := tls.LoadX509KeyPair(certificate, key); err == nil {
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

type notingTransport struct{ next http.RoundTripper }

// maxErrorBody is how much of a refusal's body is read for its message.
const maxErrorBody = 4 << 10

func (t notingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		noteAnswer(r.Context(), nil)
		return response, err
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status stands without it
	_ = response.Body.Close()
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))

	message := string(body)
	// By the specification, the body is a google.rpc.Status.
	if response.Header.Get("Content-Type") == "application/x-protobuf" {
		decoded := status.New(codes.Unknown, "").Proto()
		_ = proto.Unmarshal(body, decoded) // the message stays empty
		message = decoded.GetMessage()
	}
	noteAnswer(r.Context(), httpRefusal(response.StatusCode, message))
	return response, nil
}
