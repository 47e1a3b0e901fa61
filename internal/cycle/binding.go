package cycle

import "time"

// A BindingCause is what an open binding was waiting for.
type BindingCause string

// The causes. A profile says which functions mean which.
const (
	// RateLimit is that of the scheduler's own client.
	RateLimit BindingCause = "rateLimit"
	Permit    BindingCause = "permit"
	Volume    BindingCause = "volume"
	APIServer BindingCause = "apiServer"
	// OtherBindingCause is any that the profile does not name. The stack says more.
	OtherBindingCause BindingCause = "other"
)

// BindingCauses lists them all.
var BindingCauses = [...]BindingCause{RateLimit, Permit, Volume, APIServer, OtherBindingCause}

// SlowBinding is the age from which a binding holds its request up.
const SlowBinding = 500 * time.Millisecond

// OpenBindings describes the bindings that were in flight at one moment, those from before the attach too.
type OpenBindings struct {
	Time     Time   `json:"time"`
	InFlight Figure `json:"inFlight"`
	// Oldest names the request that has been binding for longest, and Age says for how long.
	Oldest string        `json:"oldest,omitempty"`
	Age    time.Duration `json:"ageNs,omitempty"`
	// Causes counts the slow ones by what they waited for.
	Causes map[BindingCause]int `json:"causes,omitempty"`
	// Cause and Stack are those of the oldest. Only a slow one has a stack.
	Cause BindingCause `json:"cause,omitempty"`
	Stack *Stack       `json:"stack,omitempty"`
}

// BindingTotals describes the bindings since the attach.
type BindingTotals struct {
	// Open is the latest look at them, and Worst the one with the oldest binding. Each may be nil.
	Open  *OpenBindings `json:"open,omitempty"`
	Worst *OpenBindings `json:"worst,omitempty"`
	// MostInFlight is the highest count at any look.
	MostInFlight int `json:"mostInFlight"`
	// Causes estimates the time that the slow ones spent on each cause, summed over them.
	Causes map[BindingCause]time.Duration `json:"causes,omitempty"`
}

// A BindingFailure is the bindings that failed with one error, whatever names and numbers its text had.
type BindingFailure struct {
	// Error and Request are those of the latest.
	Error   string `json:"error"`
	Request string `json:"request,omitempty"`
	Count   Figure `json:"count"`
}
