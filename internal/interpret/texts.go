package interpret

import (
	"strings"
	"unsafe"
)

// maxTextBytes bounds the texts that are remembered. Past it they are forgotten, and copied again as they come.
const maxTextBytes = 1 << 20

// texts holds one lasting copy of each state and info that was read from the target.
// The same few come again and again, so nearly none needs memory of its own.
type texts struct {
	known  map[string]string
	bytes  int
	latest string
}

// keep returns a copy of a text that stays valid for good.
func (all *texts) keep(text string) string {
	if text == "" {
		return ""
	}
	if text == all.latest {
		return all.latest
	}
	kept, ok := all.known[text]
	if !ok {
		if all.known == nil || all.bytes > maxTextBytes {
			all.known, all.bytes = map[string]string{}, 0
		}
		kept = strings.Clone(text)
		all.known[kept] = kept
		all.bytes += len(kept) + 32 // That is about what the map takes for it.
	}
	all.latest = kept
	return kept
}

// stringView returns bytes as a string without a copy. It is valid until they change.
func stringView(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
