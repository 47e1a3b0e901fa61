package cycle

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendEscaped appends text as UTF-8. Any other byte is written like \xff, so that
// names which differ in such bytes stay apart.
func AppendEscaped(to, text []byte) []byte {
	if utf8.Valid(text) {
		return append(to, text...)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			to = fmt.Appendf(to, `\x%02x`, text[0])
		} else {
			to = append(to, text[:size]...)
		}
		text = text[size:]
	}
	return to
}

// AppendText is like AppendEscaped, and marks a text that was cut.
func AppendText(to, text []byte, isCut bool) []byte {
	if isCut {
		return append(AppendEscaped(to, withoutPartialRune(text)), Cut...)
	}
	return AppendEscaped(to, text)
}

func withoutPartialRune(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if !utf8.RuneStart(text[i]) {
			continue
		}
		if !utf8.FullRune(text[i:]) {
			return text[:i]
		}
		break
	}
	return text
}

// Escaped returns a name that the user typed as it would be read from the target.
func Escaped(name string) string { return string(AppendEscaped(nil, []byte(name))) }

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
