package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/schedprobe/schedprobe/internal/diag"
)

// Protocol is a transport of OTLP.
type Protocol string

// The transports.
const (
	HTTP Protocol = "http/protobuf"
	GRPC Protocol = "grpc"
)

// ParseProtocol reads a transport's name, in any letter case. Its error says how to write one.
func ParseProtocol(text string) (Protocol, error) {
	p := Protocol(strings.ToLower(strings.TrimSpace(text)))
	if p != HTTP && p != GRPC {
		return "", errors.New("choose http/protobuf or grpc")
	}
	return p, nil
}

// ParseEndpoint reads the URL of a receiver. Its error says how to write one.
func ParseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	isHTTP := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isHTTP || u.Hostname() == "" {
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

// A signal is a kind of telemetry.
type signal string

const (
	traces  signal = "traces"
	metrics signal = "metrics"
)

// A setting is one of the standard OTEL_EXPORTER_OTLP_* variables. Its value is empty if it is not set.
type setting struct {
	variable, value string
	// ofSignal is set if the variable is for one signal, and not for all.
	ofSignal bool
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// setting returns the signal's own variable with some suffix or, if that is not set, the general one.
func (s signal) setting(suffix string) setting {
	own := "OTEL_EXPORTER_OTLP_" + strings.ToUpper(string(s)) + "_" + suffix
	if value := getenv(own); value != "" {
		return setting{variable: own, value: value, ofSignal: true}
	}
	general := "OTEL_EXPORTER_OTLP_" + suffix
	return setting{variable: general, value: getenv(general)}
}

// FindEndpoints completes what the flags gave from the standard OTEL_* variables.
func FindEndpoints(flags Endpoint) (to Endpoints, err error) {
	to.Traces, err = findEndpoint(flags, traces)
	if err != nil {
		return Endpoints{}, err
	}
	to.Metrics, err = findEndpoint(flags, metrics)
	return to, err
}

// isSent reports whether the flags or the variables ask for a signal.
func (s signal) isSent(flags Endpoint) bool {
	if strings.EqualFold(getenv("OTEL_"+strings.ToUpper(string(s))+"_EXPORTER"), "none") {
		return false
	}
	if flags.URL != nil {
		return true
	}
	return s.setting("ENDPOINT").value != "" && !strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true")
}

func findEndpoint(e Endpoint, s signal) (_ Endpoint, err error) {
	if !s.isSent(e) {
		return Endpoint{}, nil
	}
	protocol := s.setting("PROTOCOL")
	if e.Protocol == "" && protocol.value != "" {
		e.Protocol, err = ParseProtocol(protocol.value)
		if err != nil {
			cause := fmt.Errorf("%q is not supported", protocol.value)
			return Endpoint{}, &diag.Error{Step: "read " + protocol.variable, Cause: cause, Fix: err.Error()}
		}
	}
	e.Protocol = cmp.Or(e.Protocol, HTTP)

	hasPath := false
	if e.URL == nil {
		endpoint := s.setting("ENDPOINT")
		hasPath = endpoint.ofSignal
		e.URL, err = ParseEndpoint(withScheme(endpoint.value, e.Protocol, s))
		if err != nil {
			cause := errors.New("the value is not the URL of an OTLP receiver")
			return Endpoint{}, &diag.Error{Step: "read " + endpoint.variable, Cause: cause, Fix: err.Error()}
		}
	}
	if e.Protocol == HTTP && !hasPath {
		e.URL = e.URL.JoinPath("/v1", string(s))
	}
	return e, nil
}

// withScheme completes a gRPC endpoint, which by the specification needs no scheme.
func withScheme(address string, p Protocol, s signal) string {
	switch {
	case p != GRPC || strings.Contains(address, "://"):
		return address
	case strings.EqualFold(s.setting("INSECURE").value, "true"):
		return "http://" + address
	default:
		return "https://" + address
	}
}
