package words

import (
	"fmt"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// Keep says which cycles some rules keep, such as "cycles over 50ms".
func Keep(rules *cycle.Keep) string {
	switch {
	case rules.All:
		return "every cycle"
	case rules.IsDefault():
		return fmt.Sprintf("cycles over %s and the slowest of every %s", rules.Threshold(), cycle.SlowestPeriod)
	}
	var kept []string
	if rules.Slow != nil {
		kept = append(kept, fmt.Sprintf("cycles over %s", rules.Slow))
	}
	if len(rules.Matches) > 0 {
		kept = append(kept, "cycles that match")
	}
	if rules.Sample > 0 {
		kept = append(kept, fmt.Sprintf("%.3g%% of all cycles", rules.Sample*100))
	}
	if rules.Spread {
		kept = append(kept, "a few examples of each length")
	}
	return List(kept)
}
