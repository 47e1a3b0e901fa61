package totals

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// A number stands by itself, perhaps with a unit. Digits in a name are no number.
	number    = regexp.MustCompile(`(^|[\s(=<~≥])\d([\w/%]|[.,]\d)*`)
	clauseEnd = regexp.MustCompile(`[;,:.](\s|$)`)
)

// ReasonKey returns what stays the same in a reason while its numbers change. Schedulers
// order the clauses of a message by those numbers, so their order is left out too.
func ReasonKey(reason string) string {
	clauses := clauseEnd.Split(number.ReplaceAllString(reason, "$1"), -1)
	for i, clause := range clauses {
		clauses[i] = strings.Trim(clause, " <~≥×")
	}
	slices.Sort(clauses)
	return strings.Join(slices.Compact(clauses), ";")
}
