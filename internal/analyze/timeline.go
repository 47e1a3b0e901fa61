package analyze

import "time"

// A Timeline sorts things into a bounded number of equal slots of time. When it
// needs more, it merges neighbours and doubles its Step.
type Timeline[T interface{ Merge(T) T }] struct {
	Start time.Time
	Step  time.Duration
	Slots []T
	limit int
}

// NewTimeline returns an empty timeline of at most limit slots.
func NewTimeline[T interface{ Merge(T) T }](start time.Time, step time.Duration, limit int) Timeline[T] {
	return Timeline[T]{Start: start, Step: step, limit: limit}
}

// At returns the slot for a time. A time before the start gets the first.
func (t *Timeline[T]) At(at time.Time) *T {
	offset := max(at.Sub(t.Start), 0)
	for offset/t.Step >= time.Duration(t.limit) {
		halved := make([]T, (len(t.Slots)+1)/2)
		for i, slot := range t.Slots {
			halved[i/2] = halved[i/2].Merge(slot)
		}
		t.Slots = halved
		t.Step *= 2
	}
	i := int(offset / t.Step)
	for len(t.Slots) <= i {
		var empty T
		t.Slots = append(t.Slots, empty)
	}
	return &t.Slots[i]
}
