package totals

// openCycles holds a value for each cycle that is under way. There is nearly always
// just one, and its memory serves cycle after cycle.
type openCycles[T interface{ []uint64 | pendingCycle }] struct{ slots []*openSlot[T] }

type openSlot[T interface{ []uint64 | pendingCycle }] struct {
	inUse  bool
	number uint64
	value  T
}

// of returns the value of a cycle. For a new cycle it is one that an earlier cycle has left.
func (o *openCycles[T]) of(number uint64) *T {
	var free *openSlot[T]
	for _, slot := range o.slots {
		if slot.inUse && slot.number == number {
			return &slot.value
		}
		if !slot.inUse && free == nil {
			free = slot
		}
	}
	if free == nil {
		free = &openSlot[T]{}
		o.slots = append(o.slots, free)
	}
	free.inUse, free.number = true, number
	return &free.value
}

func (o *openCycles[T]) close(number uint64) {
	for _, slot := range o.slots {
		slot.inUse = slot.inUse && slot.number != number
	}
}
