package analyze

import "time"

// A Timeline sorts things into at most so many equal slots of time, which grow as need be.
type Timeline[T interface{ Merge(T) T }] struct {
	Start time.Time
	Step  time.Duration
	Slots []T
	most  int
}

// NewTimeline returns an empty one.
func NewTimeline[T interface{ Merge(T) T }](start time.Time, step time.Duration, most int) Timeline[T] {
	return Timeline[T]{Start: start, Step: step, most: most}
}

// At returns the slot for a time. One before the start gets the first.
func (t *Timeline[T]) At(at time.Time) *T {
	var none T
	offset := max(at.Sub(t.Start), 0)
	for ; offset/t.Step >= time.Duration(t.most); t.Step *= 2 {
		halved := make([]T, (len(t.Slots)+1)/2)
		for i, slot := range t.Slots {
			halved[i/2] = halved[i/2].Merge(slot)
		}
		t.Slots = halved
	}
	i := int(offset / t.Step)
	for len(t.Slots) <= i {
		t.Slots = append(t.Slots, none)
	}
	return &t.Slots[i]
}
