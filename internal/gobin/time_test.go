package gobin

import (
	"testing"
	"time"
	"unsafe"
)

func TestTimeFromEqualsTheTime(t *testing.T) {
	for _, give := range []time.Time{time.Now(), time.Unix(1_700_000_000, 0), time.Unix(1_700_000_000, 999_999_999)} {
		words := (*[2]uint64)(unsafe.Pointer(&give))
		if got := TimeFrom(words[0], int64(words[1])); !got.Equal(give) {
			t.Errorf("%v is read as %v", give, got)
		}
	}
	for _, garbage := range [][2]uint64{{0, 0}, {1<<30 - 1, 63_900_000_000}, {1<<64 - 1, 0}, {0, 1 << 63}} {
		if got := TimeFrom(garbage[0], int64(garbage[1])); !got.IsZero() {
			t.Errorf("%#x is read as %v", garbage, got)
		}
	}
}
