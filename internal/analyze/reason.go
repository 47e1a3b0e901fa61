package analyze

import (
	"slices"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

// firstVoice is longer than any span.
const firstVoice = 1 << 56

// voice says which of some spans' reasons is the one to give: that of the longest. But a
// request's first phase says why it was refused, and the others, such as preemption, only
// why that could not be helped.
func voice(h *cycle.Header, s *cycle.Span) time.Duration {
	if s.Level == h.Levels.Request {
		if i := slices.IndexFunc(h.Kinds, func(k cycle.Kind) bool { return k.Level == s.Level }); i >= 0 && h.Kinds[i].Phase == s.Phase {
			return firstVoice + s.Duration
		}
	}
	return s.Duration
}

// generalOf is a reason without the sample that differs from cycle to cycle.
func generalOf(reason string) string {
	general, _, _ := strings.Cut(reason, cycle.Sampled)
	return general
}

// fuller returns the later of two reasons, unless it is only the earlier one without its sample.
func fuller(earlier, later string) string {
	if later == "" || later == generalOf(earlier) {
		return earlier
	}
	return later
}
