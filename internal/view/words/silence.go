package words

import "github.com/schedprobe/schedprobe/internal/cycle"

// Silence says what a scheduler is doing while it runs no cycle. It returns "" for the zero Silence.
func Silence(s cycle.Silence) string {
	where := cycle.ShortName(s.Function)
	if s.Place != "" {
		where += " (" + s.Place + ")"
	}
	switch s.State {
	case cycle.SilenceIdle:
		return "the scheduler is idle, waiting for work in " + where
	case cycle.SilenceNoWork:
		return "the scheduler is waiting for work in " + where
	case cycle.SilenceHeld:
		return "the scheduler has nothing to try, but " + waiting(s.Waiting)
	case cycle.SilenceBusy:
		return "the scheduler is busy between cycles, running in " + where
	case cycle.SilenceBlocked:
		return "the scheduler is blocked between cycles, " + Cause(s.Cause) + " in " + where
	case cycle.SilenceStopped:
		return "the scheduler is stopped, by a signal or a debugger"
	case cycle.SilenceNoLoop:
		return "no goroutine was found in the scheduling loop: " +
			"the scheduler is starting, paused, or a standby that is not the leader"
	case cycle.SilenceStandby:
		return "the scheduler is a standby, waiting to get the leader's lease: trace the holder of that Lease instead"
	case cycle.SilenceSyncing:
		return "the scheduler is still starting, and waits for its first lists from the API server: " +
			"check that it can reach the API server, and that its role lets it list what it needs"
	case cycle.SilenceNoStack:
		return "the stack of a running goroutine could not be read, so a cycle may or may not be open"
	case cycle.SilenceUnreadable:
		return "the scheduler is alive, but what it is doing cannot be read"
	default:
		return ""
	}
}

func waiting(w cycle.Waiting) string {
	var clauses []string
	if w.Bindings {
		clauses = append(clauses, "bindings are still in flight")
	}
	if w.Events {
		clauses = append(clauses, "events wait to be handled")
	}
	if w.Requests {
		clauses = append(clauses, "requests are pending, which probe pending lists")
	}
	return List(clauses)
}
