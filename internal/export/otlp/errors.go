package otlp

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// A refusalError is an export that the receiver answered with an error.
type refusalError struct {
	// status is the answer as its protocol names it, such as "429 Too Many Requests".
	status string
	// message is the receiver's own, and may be empty.
	message string
	kind    refusalKind
	// retryable is set if the specification says to send the request again.
	retryable bool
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
	e := &refusalError{status: name, message: message, kind: httpRefusals[code]}
	e.retryable = e.kind == overloaded
	// The Collector gives this refusal no status of its own.
	if code == http.StatusBadRequest && strings.Contains(message, "request body too large") {
		e.kind = requestTooLarge
	}
	return e
}

var retryableCodes = []codes.Code{
	codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss,
}

func isRetryableStatus(s *status.Status) bool {
	if s.Code() != codes.ResourceExhausted {
		return slices.Contains(retryableCodes, s.Code())
	}
	// Only a receiver that says when to retry can recover from that.
	for _, detail := range s.Proto().GetDetails() {
		if detail.MessageIs(&errdetails.RetryInfo{}) {
			return true
		}
	}
	return false
}

func grpcRefusal(s *status.Status) *refusalError {
	e := &refusalError{status: s.Code().String(), message: s.Message(), kind: grpcRefusals[s.Code()]}
	e.retryable = isRetryableStatus(s)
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

func (e *refusalError) fix(to Endpoint) string {
	switch e.kind {
	case overloaded:
		return "the receiver is rate limiting, overloaded or not ready: check its log and limits, or keep fewer cycles"
	case unauthorized:
		return "set the receiver's credentials in OTEL_EXPORTER_OTLP_HEADERS"
	case wrongEndpoint:
		return fmt.Sprintf("check the URL, and that the receiver takes this data over %s (%s)",
			to.Protocol, usualPorts)
	case requestTooLarge:
		return "raise the receiver's limit on the size of a request"
	default:
		return "look for the reason in the receiver's log"
	}
}

// A noAnswerError is an export that ended with no answer from the receiver.
type noAnswerError struct{ cause error }

func (e *noAnswerError) Error() string { return e.cause.Error() }
func (e *noAnswerError) Unwrap() error { return e.cause }

// isRetryable reports whether the receiver gave no answer, or one that the specification says to retry.
func isRetryable(err error) bool {
	if refusal, ok := errors.AsType[*refusalError](err); ok {
		return refusal.retryable
	}
	_, unanswered := errors.AsType[*noAnswerError](err)
	return unanswered
}

// isTooLarge reports whether the receiver refused a request for its size.
func isTooLarge(err error) bool {
	refusal, ok := errors.AsType[*refusalError](err)
	return ok && refusal.kind == requestTooLarge
}

// A partialSuccess is a request that the receiver took, though it rejected some of its items.
type partialSuccess struct {
	rejected uint64
	why      string
}

// partialSuccessIn reads the answer to a request that was taken. That of metrics has the same fields as that of traces.
func partialSuccessIn(answer []byte) *partialSuccess {
	var response collector.ExportTraceServiceResponse
	_ = proto.Unmarshal(answer, &response) // The exporter reports an answer that cannot be read.
	partial := response.GetPartialSuccess()
	if partial.GetRejectedSpans() == 0 && partial.GetErrorMessage() == "" {
		return nil
	}
	return &partialSuccess{rejected: uint64(max(partial.GetRejectedSpans(), 0)), why: partial.GetErrorMessage()}
}
