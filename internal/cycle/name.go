package cycle

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Text that is read from the target is marked where it is not whole.
const (
	// Unreadable stands for text whose memory could not be read.
	Unreadable = "(unreadable)"
	// Cut ends text that was longer.
	Cut = "…"
)

// IsNamed reports whether a span's name is the wanted one, with or without its namespace.
func IsNamed(name, wanted string) bool {
	namespace, ok := strings.CutSuffix(name, wanted)
	return ok && (namespace == "" || strings.HasSuffix(namespace, "/"))
}

// NameGaps says why a name that was read may not be the one by which users know its subject.
func NameGaps(name string) Gaps {
	// Older recordings have U+FFFD in place of bytes that are not UTF-8.
	unreadable := strings.Contains(name, Unreadable) || strings.Contains(name, "\uFFFD")
	return NotReadable.If(unreadable) | TextCut.If(strings.Contains(name, Cut)) | OnlyUIDs.If(IsUID(name))
}

// IsUID reports whether a name has the form of a Kubernetes UID.
func IsUID(name string) bool {
	const form = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	if len(name) != len(form) {
		return false
	}
	for i, c := range []byte(name) {
		isHex := '0' <= c && c <= '9' || 'a' <= c && c <= 'f'
		if form[i] == 'x' && !isHex || form[i] == '-' && c != '-' {
			return false
		}
	}
	return true
}

// IsWithin reports whether an owner has the wanted name, with or without its namespace, or lies
// below it in a dotted path such as a queue's.
func IsWithin(owner, wanted string) bool {
	below, ok := strings.CutPrefix(owner, wanted)
	return IsNamed(owner, wanted) || ok && strings.HasPrefix(below, ".")
}

// IsLike reports whether a name may be what someone meant to type. It is if it contains the typed
// text, or differs from it only by a typo or in its namespace.
func IsLike(name, typed string) bool {
	const maxTypos, lettersPerTypo = 2, 4
	name, typed = strings.ToLower(name), strings.ToLower(typed)
	if strings.Contains(name, typed) {
		return true
	}
	name, typed = name[strings.LastIndex(name, "/")+1:], typed[strings.LastIndex(typed, "/")+1:]
	typos := min(len(typed)/lettersPerTypo, maxTypos)
	lengthDifference := max(len(name)-len(typed), len(typed)-len(name))
	return lengthDifference <= typos && levenshtein.ComputeDistance(name, typed) <= typos
}
