package estimate

import "testing"

func TestFirstWalksReplaceTheGuess(t *testing.T) {
	m := NewWalkModel()
	m.Learn(30, 10, false)
	m.Learn(30, 14, false)
	m.Learn(30, 15, true)
	if got := m.Trials(30, false); got != 12 {
		t.Errorf("a walk that finds a node is taken to try %g", got)
	}
	if got := m.Trials(100, true); got != 50 {
		t.Errorf("a walk that 100 nodes refuse is taken to try %g", got)
	}
}
