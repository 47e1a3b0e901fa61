package cycle

// A Silence is what a scheduler was found doing after it had long run no cycle.
type Silence struct {
	State SilenceState
	// Function is where the scheduling goroutine is, and Place its file and line there, if known.
	// Both are set only if that goroutine was found.
	Function, Place string
	// Cause is what it is blocked by. It is set only for SilenceBlocked.
	Cause Cause
	// Waiting is set only for SilenceHeld.
	Waiting Waiting
}

// Waiting says what waits in a scheduler, besides its loop.
type Waiting struct{ Requests, Bindings, Events bool }

// A SilenceState says why a scheduler runs no cycle, as far as that is known.
type SilenceState uint8

// The states. The zero state means that there is no silence.
const (
	SilenceIdle       SilenceState = iota + 1 // it waits for work, and nothing waits in it
	SilenceNoWork                             // it waits for work, and what waits in it is not known
	SilenceHeld                               // it has nothing to try, though something waits in it
	SilenceBusy                               // it runs, between two cycles
	SilenceBlocked                            // it waits for something other than work
	SilenceStopped                            // a signal or a debugger has stopped the process
	SilenceNoLoop                             // no goroutine is in the scheduling loop
	SilenceStandby                            // none is, and one waits for the leader's lease
	SilenceSyncing                            // none is, and one waits for the first lists from an API server
	SilenceNoStack                            // a goroutine runs whose stack could not be taken
	SilenceUnreadable                         // the process's memory cannot be read
)

// AwaitsWork reports whether the scheduling loop waits for work, whatever else waits.
func (s Silence) AwaitsWork() bool {
	return s.State == SilenceIdle || s.State == SilenceNoWork || s.State == SilenceHeld
}
