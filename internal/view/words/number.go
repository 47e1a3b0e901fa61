// Package words puts the model's small values into English: numbers, times, figures,
// gaps and causes. It imports only the model, so that any package can use it.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// An Integer is any type that the model counts with.
type Integer interface{ int | int64 | uint64 }

// AppendGrouped appends n with a comma between thousands.
func AppendGrouped(b []byte, n int64) []byte {
	if n < 1000 {
		return strconv.AppendInt(b, n, 10)
	}
	b = AppendGrouped(b, n/1000)
	return append(b, ',', byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
}

// Grouped returns n with a comma between thousands.
func Grouped[N Integer](n N) string { return string(AppendGrouped(nil, int64(n))) }

// Plural writes a count and its noun, such as "1 cycle" or "1,200 cycles".
func Plural[N Integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}

// Number writes three significant digits or, from 100 on, a whole number.
func Number(n float64) string {
	if n >= 99.5 {
		return Grouped(int64(n + 0.5))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Duration writes a time with three significant digits, in the unit that suits it.
func Duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	value, unit := float64(d), "ns"
	for _, next := range []string{"µs", "ms", "s"} {
		if value < 999.5 {
			break
		}
		value, unit = value/1000, next
	}
	switch {
	case value >= 99.95 || unit == "ns":
		return fmt.Sprintf("%.0f %s", value, unit)
	case value >= 9.995:
		return fmt.Sprintf("%.1f %s", value, unit)
	default:
		return fmt.Sprintf("%.2f %s", value, unit)
	}
}

// Percent writes a share. It has a decimal where it is small, and where a whole number
// would make a part look like the whole.
func Percent(share float64) string {
	switch {
	case share < 0.0995:
		return fmt.Sprintf("%.1f%%", share*100)
	case share >= 0.995 && share < 0.9995:
		return fmt.Sprintf("%.1f%%", share*100)
	default:
		return fmt.Sprintf("%.0f%%", share*100)
	}
}

// List joins items as a sentence does: "a", "a and b", "a, b and c".
func List(items []string) string {
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
