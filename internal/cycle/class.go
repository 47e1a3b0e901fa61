package cycle

import (
	"math/bits"
	"time"
)

// A ClassTotal counts the cycles of one Class, and their time.
type ClassTotal struct {
	Below  time.Duration `json:"belowNs"`
	Failed bool          `json:"failed,omitempty"`
	Cycles uint64        `json:"cycles"`
	Time   time.Duration `json:"timeNs"`
}

// A Class groups cycles that are alike: those of one Band of lengths whose roots
// failed, or those whose roots did not.
type Class uint8

// NumClasses is above every Class.
const NumClasses = 2 * Class(NumBands)

// ClassOf returns the class of a cycle with some length and outcome.
func ClassOf(d time.Duration, failed bool) Class {
	if failed {
		return Class(BandOf(d) + NumBands)
	}
	return Class(BandOf(d))
}

// Band is the range of its lengths.
func (c Class) Band() Band { return Band(c) % NumBands }

// Failed reports whether the roots of its cycles failed.
func (c Class) Failed() bool { return Band(c) >= NumBands }

// Class returns the cycle's class.
func (c *Cycle) Class() Class { return ClassOf(c.Duration, c.Root.Failed) }

// A Band is a range of lengths, from half of Below up to it.
type Band uint8

// NumBands is above every Band. The first begins at 0, and the last has no end.
const NumBands Band = 40

// bandShift makes the first end at about a microsecond.
const bandShift = 10

// BandOf returns the band that holds a length.
func BandOf(d time.Duration) Band { return min(Band(bits.Len64(uint64(d)>>bandShift)), NumBands-1) }

// Below is the length at which the next band begins.
func (b Band) Below() time.Duration { return 1 << (b + bandShift) }
