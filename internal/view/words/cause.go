package words

import "github.com/schedprobe/schedprobe/internal/cycle"

var causes = map[cycle.Cause]string{
	cycle.Running: "running",
	cycle.Lock:    "waiting on a lock",
	cycle.Channel: "waiting on a channel",
	cycle.IO:      "waiting for I/O",
	cycle.Sleep:   "sleeping",
	cycle.GC:      "held up by garbage collection or a runtime pause",
	cycle.CPUWait: "waiting for a CPU",
}

// Cause says what a goroutine was doing, such as "waiting on a lock".
func Cause(c cycle.Cause) string {
	if doing, ok := causes[c]; ok {
		return doing
	}
	return "unexplained"
}

// Wait is like Cause, but names a client's rate limit where that is the cause of a sleep.
func Wait(c cycle.Cause, rateLimited bool) string {
	if rateLimited {
		return "waiting for " + BindingCause(cycle.RateLimit)
	}
	return Cause(c)
}
