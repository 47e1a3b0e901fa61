package otlp

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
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

// The exporters keep the types of their errors to themselves, and gRPC has one code for a server that is
// absent and for one that says it is unavailable. So the transports note what became of each request in an
// outcome, which they find in the request's context. At most one of its fields is set.
type outcome struct {
	refusal *refusalError
	partial *partialSuccess
	// unanswered is why there was no answer.
	unanswered error
}

type outcomeKey struct{}

func noteOutcome(ctx context.Context, o outcome) {
	// A request that was cut short by the export's own timeout says nothing new.
	if last, ok := ctx.Value(outcomeKey{}).(*outcome); ok && ctx.Err() == nil {
		*last = o
	}
}

// export runs one export of a signal, with its retries, within the signal's timeout. If the receiver
// took only a part, there is no error. One that is the receiver's is a *refusalError or a *noAnswerError.
func export(ctx context.Context, s signal, send func(context.Context) error) (*partialSuccess, error) {
	if timeout := timeoutOf(s); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var last outcome
	err := send(context.WithValue(ctx, outcomeKey{}, &last))
	switch {
	case err == nil || last.partial != nil:
		return last.partial, nil
	case last.refusal != nil:
		return nil, last.refusal
	case last.unanswered != nil:
		return nil, &noAnswerError{last.unanswered}
	case ctx.Err() != nil || status.Code(err) == codes.DeadlineExceeded:
		return nil, &noAnswerError{errors.New("the receiver did not answer in time")}
	default:
		return nil, err
	}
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
	case err == nil:
		answer, _ := proto.Marshal(reply.(proto.Message)) // It has just been decoded.
		noteOutcome(ctx, outcome{partial: partialSuccessIn(answer)})
	case answered:
		noteOutcome(ctx, outcome{refusal: grpcRefusal(status.Convert(err))})
	case isRetryableStatus(status.Convert(err)):
		noteOutcome(ctx, outcome{unanswered: err})
	default:
		noteOutcome(ctx, outcome{})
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

// maxAnswer is how much of an answer's body is read.
const maxAnswer = 1 << 20

func (t notingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r)
	if err != nil {
		noteOutcome(r.Context(), outcome{unanswered: err})
		return nil, err
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status stands without it
	_ = response.Body.Close()
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	noteOutcome(r.Context(), outcomeOf(response, body))
	return response, nil
}

func outcomeOf(response *http.Response, body []byte) outcome {
	isProtobuf := response.Header.Get("Content-Type") == "application/x-protobuf"
	isTaken := response.StatusCode < http.StatusMultipleChoices
	switch {
	case isTaken && isProtobuf:
		return outcome{partial: partialSuccessIn(body)}
	case isTaken:
		return outcome{}
	case isProtobuf:
		// By the specification, the body is a google.rpc.Status.
		decoded := status.New(codes.Unknown, "").Proto()
		_ = proto.Unmarshal(body, decoded) // the message stays empty
		return outcome{refusal: httpRefusal(response.StatusCode, decoded.GetMessage())}
	default:
		return outcome{refusal: httpRefusal(response.StatusCode, string(body))}
	}
}
