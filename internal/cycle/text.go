package cycle

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// AppendGrouped appends n with a comma between thousands.
func AppendGrouped(b []byte, n int64) []byte {
	if n < 1000 {
		return strconv.AppendInt(b, n, 10)
	}
	b = AppendGrouped(b, n/1000)
	return append(b, ',', byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
}

// Grouped returns n with a comma between thousands.
func Grouped[N int | int64 | uint64](n N) string { return string(AppendGrouped(nil, int64(n))) }

// DurationText writes a time with three significant digits in the unit that suits it.
func DurationText(d time.Duration) string {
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

// PercentText writes a share, with a decimal where it is small.
func PercentText(share float64) string {
	if share < 0.0995 {
		return fmt.Sprintf("%.1f%%", share*100)
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

// Printable returns text from the target as one line that cannot steer a
// terminal: white space becomes spaces, and any other control an escape.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}
