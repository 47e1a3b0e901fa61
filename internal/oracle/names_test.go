package oracle

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// asRead returns a name as the documentation says that it is shown, if it is read whole.
func asRead(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	var shown strings.Builder
	for i, r := range name {
		if r == utf8.RuneError {
			fmt.Fprintf(&shown, `\x%02x`, name[i])
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func withoutNamespace(name string) string { return name[strings.LastIndex(name, "/")+1:] }

// isWhole reports whether a text that is shown claims to be all that the scheduler had.
func isWhole(shown string) bool {
	return !strings.Contains(shown, "(unreadable)") && !strings.Contains(shown, "…")
}
