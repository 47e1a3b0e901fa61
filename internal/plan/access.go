package plan

import (
	"reflect"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/profile"
)

// An Access leads to a value in the scheduler's memory. It is to a reader of that memory what
// a Read is to a probe.
type Access struct {
	// The access begins in the variable with this index or, if Search is set, in the element that Search finds.
	Variable int
	Search   *Search
	// Offsets[0] is within that variable or element. Each later one follows a pointer.
	Offsets []int
	// Guards must all hold, or else there is no value.
	Guards []AccessGuard
	Size   int
	// Signed is set for a signed integer, and IsText for a string.
	Signed, IsText bool
}

// An AccessGuard holds if a number equals Is or, with OrMore, is above it.
type AccessGuard struct {
	Of     *Access
	Is     int64
	OrMore bool
}

// A Collection is a slice or a map.
type Collection struct {
	Is *Access
	// Map is nil for a slice.
	Map          *gobin.MapLayout
	ElementBytes int
}

// A Search finds the first element of a collection that has a key, or of which some conditions hold.
type Search struct {
	In  Collection
	Key *string
	// The accesses of Where begin in the variable ElementVariable.
	Where []Comparison
}

// ElementVariable stands for the element that a Search is looking at.
const ElementVariable = -1

// A Comparison is a profile.Condition on a value in memory.
type Comparison struct {
	profile.Condition
	Of *Access
}

// A Phrase is strings in memory and fixed words, joined.
type Phrase struct{ Parts []PhrasePart }

// A PhrasePart is fixed words if Of is nil.
type PhrasePart struct {
	Literal string
	Of      *Access
}

// access returns how to read size bytes of what a path leads to.
func (p path) access(size int) *Access {
	kind := p.to.Kind
	a := &Access{
		Variable: p.variable, Search: p.search, Offsets: p.offsets, Size: size,
		Signed: isSigned(kind), IsText: kind == reflect.String,
	}
	for _, c := range p.checks {
		a.Guards = append(a.Guards, AccessGuard{c.of.access(c.of.to.Size), c.guard.Is, c.guard.OrMore})
	}
	return a
}
