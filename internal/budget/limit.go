// Package budget decides which tiers of probes to arm, and when. It is pure: it
// is told the time and what was spent, and touches neither clock nor kernel.
package budget

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A Limit is how much probes may cost. The zero Limit is the default.
type Limit struct {
	// Off arms everything, whatever it costs.
	Off bool
	// Share is probe time as a part of the time spent in cycles.
	Share float64
}

const (
	defaultShare = 0.03
	// floor is the part of wall time that is always allowed, 1 ms a second, so
	// that a nearly idle scheduler is traced in full.
	floor = 0.001
)

func (l Limit) share() float64 { return cmp.Or(l.Share, defaultShare) }

func (l Limit) String() string {
	if l.Off {
		return "off"
	}
	return strconv.FormatFloat(l.share()*100, 'g', 6, 64) + "%"
}

// ParseLimit reads a percentage such as 3%, or off.
func ParseLimit(text string) (Limit, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "off") {
		return Limit{Off: true}, nil
	}
	number, isPercent := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	inRange := percent > 0 && percent <= 100
	if !isPercent || err != nil || !inRange {
		return Limit{}, fmt.Errorf("give a percentage above 0 and up to 100, such as %s, or off", Limit{})
	}
	return Limit{Share: percent / 100}, nil
}

// Sampling is the share of an overdue cycle's time that sampling it may take.
func (l Limit) Sampling() float64 {
	share := l.share()
	if l.Off {
		share = 1
	}
	return share / 5
}
