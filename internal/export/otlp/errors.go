package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A refusalError is an export that the receiver answered with an error.
type refusalError struct {
	// status is the answer as its protocol names it, such as "429 Too Many Requests".
	status string
	// message is the receiver's own, and may be empty.
	message string
	kind    refusalKind
	// cause is the exporter's error.
	cause error
}

// A refusalKind groups the statuses that have one fix.
type refusalKind uint8

const (
	otherRefusal refusalKind = iota
	overloaded
	unauthorized
	wrongEndpoint
	requestTooLarge
)

var httpRefusals = map[int]refusalKind{
	http.StatusTooManyRequests:       overloaded,
	http.StatusBadGateway:            overloaded,
	http.StatusServiceUnavailable:    overloaded,
	http.StatusGatewayTimeout:        overloaded,
	http.StatusUnauthorized:          unauthorized,
	http.StatusForbidden:             unauthorized,
	http.StatusNotFound:              wrongEndpoint,
	http.StatusMethodNotAllowed:      wrongEndpoint,
	http.StatusUnsupportedMediaType:  wrongEndpoint,
	http.StatusRequestEntityTooLarge: requestTooLarge,
}

var grpcRefusals = map[codes.Code]refusalKind{
	codes.ResourceExhausted: overloaded,
	codes.Unavailable:       overloaded,
	codes.Unauthenticated:   unauthorized,
	codes.PermissionDenied:  unauthorized,
	codes.Unimplemented:     wrongEndpoint,
}

func httpRefusal(code int, message string) *refusalError {
	name := strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
	return &refusalError{status: name, message: message, kind: httpRefusals[code]}
}

func grpcRefusal(s *status.Status) *refusalError {
	e := &refusalError{status: s.Code().String(), message: s.Message(), kind: grpcRefusals[s.Code()]}
	// gRPC has one code for a rate limit and for the size of a message.
	if s.Code() == codes.ResourceExhausted && strings.Contains(s.Message(), "larger than max") {
		e.kind = requestTooLarge
	}
	return e
}

func (e *refusalError) Error() string {
	text := "the receiver answers " + e.status
	if message := shortLine(e.message); message != "" {
		text += ": " + message
	}
	return text
}

func (e *refusalError) Unwrap() error { return e.cause }

func (e *refusalError) fix(to Endpoint) string {
	switch e.kind {
	case overloaded:
		return "it limits the rate, is overloaded or is not ready: see its log and its limits, or keep fewer cycles"
	case unauthorized:
		return "give its credentials in OTEL_EXPORTER_OTLP_HEADERS"
	case wrongEndpoint:
		return fmt.Sprintf("check the URL, and that it takes this signal over %s (%s)", to.Protocol, usualPorts)
	case requestTooLarge:
		return "raise its limit on the size of a request"
	default:
		return "its log may say why"
	}
}

// The exporters keep the types of their errors to themselves, so some of the following go by the text.

// isRetryable reports whether the receiver gave no answer, or only those that the
// specification says to retry, until the exporter's time was up.
func isRetryable(err error) bool {
	if _, partial := asPartialSuccess(err); err == nil || partial {
		return false
	}
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return true
	}
	if errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.DeadlineExceeded {
		return true
	}
	if refusal, ok := errors.AsType[*refusalError](err); ok {
		err = refusal.cause
	}
	return strings.Contains(err.Error(), "exporter export timeout")
}

// isTooLarge reports whether the receiver, or the exporter itself, refused a request for its size.
func isTooLarge(err error) bool {
	if refusal, ok := errors.AsType[*refusalError](err); ok && refusal.kind == requestTooLarge {
		return true
	}
	// Some receivers say so with the status 400.
	return err != nil && strings.Contains(err.Error(), "request body too large")
}

// A partialSuccess is a request that the receiver took, though it rejected some of its items.
type partialSuccess struct {
	rejected uint64
	why      string
}

var partialSuccessText = regexp.MustCompile(`(?s)^(?:traces export|failed to upload metrics): ` +
	`OTLP partial success: (.*) \((-?\d+) (?:spans|metric data points) rejected\)$`)

func asPartialSuccess(err error) (_ partialSuccess, is bool) {
	if err == nil {
		return partialSuccess{}, false
	}
	found := partialSuccessText.FindStringSubmatch(err.Error())
	if found == nil {
		return partialSuccess{}, false
	}
	rejected, _ := strconv.ParseUint(found[2], 10, 64) // 0 if it is negative
	return partialSuccess{rejected: rejected, why: found[1]}, true
}
