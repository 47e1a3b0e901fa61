package session

import "github.com/schedprobe/schedprobe/internal/lifecycle"

// A StateMonitor reads the scheduler's memory beside the loop, which never waits for it.
type StateMonitor interface {
	// Take returns what has been read since the last call. It must not block.
	Take() lifecycle.Readings
	// Finish is called once, when every tier is disarmed. It returns the rest, with a last
	// look and a last snapshot unless the scheduler is gone.
	Finish(isGone bool) lifecycle.Readings
}

type noStateMonitor struct{}

func (noStateMonitor) Take() lifecycle.Readings       { return lifecycle.Readings{} }
func (noStateMonitor) Finish(bool) lifecycle.Readings { return lifecycle.Readings{} }
