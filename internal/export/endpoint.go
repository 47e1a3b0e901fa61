package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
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
)

// Protocol is a transport of OTLP.
type Protocol string

// The transports.
const (
	HTTP Protocol = "http/protobuf"
	GRPC Protocol = "grpc"
)

// ParseProtocol reads a transport's name, in any letter case.
func ParseProtocol(text string) (Protocol, error) {
	if p := Protocol(strings.ToLower(strings.TrimSpace(text))); p == HTTP || p == GRPC {
		return p, nil
	}
	return "", errors.New("choose http/protobuf or grpc")
}

// ParseEndpoint reads the URL of a receiver.
func ParseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("give a URL that begins with http:// or https://, such as http://localhost:4318")
	}
	return u, nil
}

// An Endpoint is where one signal goes. The zero Endpoint is nowhere.
type Endpoint struct {
	URL      *url.URL
	Protocol Protocol
}

// Endpoints are where traces and metrics go.
type Endpoints struct{ Traces, Metrics Endpoint }

// Any reports whether either signal goes anywhere.
func (e Endpoints) Any() bool { return e.Traces.URL != nil || e.Metrics.URL != nil }

// FindEndpoints completes what flags gave from the standard OTEL_* variables.
// The exporters read those for headers, TLS, compression and timeouts themselves.
func FindEndpoints(flags Endpoint) (Endpoints, error) {
	traces, err := findEndpoint(flags, "traces")
	if err != nil {
		return Endpoints{}, err
	}
	metrics, err := findEndpoint(flags, "metrics")
	return Endpoints{traces, metrics}, err
}

func findEndpoint(e Endpoint, signal string) (_ Endpoint, err error) {
	env := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	upper := strings.ToUpper(signal)
	// setting returns the name of the variable that gives a setting, if any does.
	setting := func(suffix string) (name string, ownSignal bool) {
		for i, name := range []string{"OTEL_EXPORTER_OTLP_" + upper + suffix, "OTEL_EXPORTER_OTLP" + suffix} {
			if env(name) != "" {
				return name, i == 0
			}
		}
		return "", false
	}
	if strings.EqualFold(env("OTEL_"+upper+"_EXPORTER"), "none") || e.URL == nil && strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") {
		return Endpoint{}, nil
	}
	if name, _ := setting("_ENDPOINT"); e.URL == nil && name == "" {
		return Endpoint{}, nil
	}
	if name, _ := setting("_PROTOCOL"); e.Protocol == "" && name != "" {
		if e.Protocol, err = ParseProtocol(env(name)); err != nil {
			return Endpoint{}, fmt.Errorf("read %s: %q is not supported\n%w", name, env(name), err)
		}
	}
	asGiven := false
	if e.URL == nil {
		var name string
		name, asGiven = setting("_ENDPOINT")
		text := env(name)
		// The specification lets gRPC's have no scheme.
		if insecure, _ := setting("_INSECURE"); e.Protocol == GRPC && !strings.Contains(text, "://") {
			text = map[bool]string{true: "http://", false: "https://"}[strings.EqualFold(env(insecure), "true")] + text
		}
		if e.URL, err = ParseEndpoint(text); err != nil {
			return Endpoint{}, fmt.Errorf("read %s: it is no URL of a receiver\n%w", name, err)
		}
	}
	if e.Protocol = cmp.Or(e.Protocol, HTTP); e.Protocol == HTTP && !asGiven {
		e.URL = e.URL.JoinPath("/v1", signal)
	}
	return e, nil
}

// The exporters' own first wait is 5 s, and gRPC's longest between two connections is
// two minutes, which would prolong a short outage.
const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 2 * time.Second
)

func reconnectSoon() grpc.DialOption {
	pauses := backoff.DefaultConfig
	pauses.BaseDelay, pauses.MaxDelay = firstRetry, longestRetry
	return grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: 20 * time.Second})
}

// traceClient retries until its timeout.
func (e Endpoint) traceClient() otlptrace.Client {
	retry := otlptracehttp.RetryConfig{Enabled: true, InitialInterval: firstRetry, MaxInterval: longestRetry}
	if e.Protocol == GRPC {
		return otlptracegrpc.NewClient(otlptracegrpc.WithEndpointURL(e.URL.String()), otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retry)), otlptracegrpc.WithDialOption(reconnectSoon()))
	}
	return otlptracehttp.NewClient(otlptracehttp.WithEndpointURL(e.URL.String()), otlptracehttp.WithRetry(retry))
}

// metricExporter retries only for deltas. The next export of cumulative metrics makes
// up for one that failed.
func (e Endpoint) metricExporter(ctx context.Context) (metric.Exporter, error) {
	preference := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"), "cumulative")
	retry := otlpmetrichttp.RetryConfig{Enabled: !strings.EqualFold(preference, "cumulative"), InitialInterval: firstRetry, MaxInterval: longestRetry}
	if e.Protocol == GRPC {
		return otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithEndpointURL(e.URL.String()), otlpmetricgrpc.WithRetry(otlpmetricgrpc.RetryConfig(retry)), otlpmetricgrpc.WithDialOption(reconnectSoon()))
	}
	return otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(e.URL.String()), otlpmetrichttp.WithRetry(retry))
}
