package analyze

import (
	"cmp"
	"slices"
)

// maxEntries is the most that one table of names, or of reasons, holds.
const maxEntries = 20_000

type weighty interface{ weight() float64 }

// A bounded is a table that forgets its lighter half when it is full.
type bounded[K comparable, V any, P interface {
	*V
	weighty
}] struct {
	entries map[K]P
	forgot  bool
}

// at returns the entry for a key, which it adds if need be.
func (b *bounded[K, V, P]) at(key K) P {
	e := b.entries[key]
	if e == nil {
		if b.entries == nil {
			b.entries = map[K]P{}
		}
		e = new(V)
		b.entries[key] = e
	}
	return e
}

// trim must be called between cycles, when no entry is in use.
func (b *bounded[K, V, P]) trim() {
	if len(b.entries) < maxEntries {
		return
	}
	type weighed struct {
		key    K
		weight float64
	}
	all := make([]weighed, 0, len(b.entries))
	for key, e := range b.entries {
		all = append(all, weighed{key, e.weight()})
	}
	slices.SortFunc(all, func(a, b weighed) int { return cmp.Compare(b.weight, a.weight) })
	for _, light := range all[maxEntries/2:] {
		delete(b.entries, light.key)
	}
	b.forgot = true
}
