package cycle

import (
	"cmp"
	"time"
)

// With no keep rule, the cycles over DefaultSlow are kept, and the slowest of each SlowestPeriod.
const (
	DefaultSlow   = 50 * time.Millisecond
	SlowestPeriod = 5 * time.Second
)

// DefaultSlowWait is the length above which a request's wait is kept, unless a flag gives another.
const DefaultSlowWait = time.Second

// Keep holds the keep flags. A cycle is kept if any of its rules accepts it.
type Keep struct {
	Slow    *time.Duration `json:"slowNs,omitempty"`
	Matches []Match        `json:"matches,omitempty"`
	// Sample is the chance of keeping any cycle.
	Sample float64 `json:"sample,omitempty"`
	// Spread keeps a few cycles a second of each Class and detail.
	Spread bool `json:"spread,omitempty"`
	All    bool `json:"all,omitempty"`
	// DefaultSlow is not a rule. It is the profile's threshold for a slow cycle, or 0 if the profile has none.
	DefaultSlow time.Duration `json:"defaultSlowNs,omitempty"`
	// SlowWait applies to waits, not cycles. A wait is kept if it is longer than this, if a match
	// names its request, or with All.
	SlowWait *time.Duration `json:"slowWaitNs,omitempty"`
}

// IsDefault reports whether no rule was given.
func (k *Keep) IsDefault() bool {
	return k.Slow == nil && len(k.Matches) == 0 && k.Sample == 0 && !k.Spread && !k.All
}

// Threshold is the length above which a cycle is slow.
func (k *Keep) Threshold() time.Duration {
	if k.Slow == nil {
		return cmp.Or(k.DefaultSlow, DefaultSlow)
	}
	return *k.Slow
}

// WaitThreshold is the length above which a request's wait is kept.
func (k *Keep) WaitThreshold() time.Duration {
	if k.SlowWait == nil {
		return DefaultSlowWait
	}
	return *k.SlowWait
}

// SoleName returns the name that the matches ask for, or "" unless there is just one.
func (k *Keep) SoleName() string {
	if len(k.Matches) != 1 {
		return ""
	}
	return k.Matches[0].Name
}
