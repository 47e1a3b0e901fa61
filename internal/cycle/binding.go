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
	Device    BindingCause = "device"
	APIServer BindingCause = "apiServer"
	// OtherBindingCause is any that the profile does not name. The stack says more.
	OtherBindingCause BindingCause = "other"
)

// BindingCauses lists them all.
var BindingCauses = [...]BindingCause{RateLimit, Permit, Volume, Device, APIServer, OtherBindingCause}

// SlowBinding is the age from which a binding holds its request up.
const SlowBinding = 500 * time.Millisecond

// OpenBindings describes the bindings that were in flight at one moment, those from before the attach too.
type OpenBindings struct {
	Time     Time   `json:"time"`
	InFlight Figure `json:"inFlight"`
	// Oldest names the request that has been binding for longest, and Age says for how long.
	Oldest string        `json:"oldest,omitempty"`
	Age    time.Duration `json:"ageNs,omitempty"`
	// Cause is what that one waits for.
	Cause BindingCause `json:"cause,omitempty"`
	// Slow describes the slow ones, by what they wait for.
	Slow map[BindingCause]SlowBindings `json:"slow,omitempty"`
}

// SlowBindings describes the slow bindings that waited for one cause: at one moment, or else at their worst.
type SlowBindings struct {
	// Count is how many there were at once.
	Count int `json:"count"`
	// Oldest names the request of the oldest. Stack is where that one was, if it was the oldest of all causes.
	Oldest string        `json:"oldest"`
	Age    time.Duration `json:"ageNs"`
	Stack  *Stack        `json:"stack,omitempty"`
	// Time estimates how long they have waited since the attach, all together. One moment has none.
	Time time.Duration `json:"timeNs,omitempty"`
}

// BindingTotals describes the bindings since the attach.
type BindingTotals struct {
	// Open is the latest look at them.
	Open OpenBindings `json:"open"`
	// MostInFlight is the highest count at any look.
	MostInFlight int                           `json:"mostInFlight"`
	Slow         map[BindingCause]SlowBindings `json:"slow,omitempty"`
}

// A BindingFailure is the bindings that failed with one error, whatever names and numbers its text had.
type BindingFailure struct {
	// Error and Request are those of the latest.
	Error   string `json:"error"`
	Request string `json:"request,omitempty"`
	Count   Figure `json:"count"`
}
