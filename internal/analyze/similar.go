package analyze

import (
	"cmp"
	"slices"
	"strings"
)

// closest returns the few of some names that are most like a typed one: those that hold it, and
// of those the shortest. It reorders the names.
func closest(names []string, typed string) []string {
	typed = strings.ToLower(typed)
	lacks := func(name string) int {
		if strings.Contains(strings.ToLower(name), typed) {
			return 0
		}
		return 1
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(lacks(a), lacks(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	names = slices.Compact(names)
	return names[:min(len(names), maxSimilar)]
}
