package oracle

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// asShown returns a name as probe should show it if it reads all of it: bytes that are not UTF-8 are escaped.
func asShown(name string) string {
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

// isWhole reports whether a text that is shown is marked neither as unreadable nor as cut short.
func isWhole(shown string) bool {
	return !strings.Contains(shown, "(unreadable)") && !strings.Contains(shown, "…")
}
