package cycle

import "strings"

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
	// The first recordings have U+FFFD in place of bytes that are not UTF-8.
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
