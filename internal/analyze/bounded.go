package analyze

import (
	"cmp"
	"maps"
	"slices"
)

// maxEntries is the most that one table of names holds between two cycles.
const maxEntries = 25_000

// trim makes a table that is full forget its less important half. It reports whether it did.
func trim[K comparable, V any, W cmp.Ordered](table map[K]V, importance func(V) W) bool {
	if len(table) < maxEntries {
		return false
	}
	keys := slices.SortedFunc(maps.Keys(table), func(a, b K) int {
		return cmp.Compare(importance(table[b]), importance(table[a]))
	})
	for _, key := range keys[maxEntries/2:] {
		delete(table, key)
	}
	return true
}
