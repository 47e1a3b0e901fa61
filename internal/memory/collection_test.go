package memory

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schedprobe/schedprobe/internal/gobin"
)

// endless is a memory in which every word is the same. A pointer then leads to itself for ever.
type endless uint64

func (e endless) ReadAt(b []byte, _ int64) (int, error) {
	for word := range slices.Chunk(b, 8) {
		copy(word, le.AppendUint64(nil, uint64(e)))
	}
	return len(b), nil
}

func TestEndlessMapIsCutOff(t *testing.T) {
	slots := gobin.SlotLayout{Type: gobin.Plain("int", reflect.Int, 8)}
	for _, swiss := range []bool{false, true} {
		layout := &gobin.MapLayout{Swiss: swiss, GroupBytes: 144, Keys: slots, Values: slots, Overflow: 136}
		// As control bytes, these make the slots of a group all empty or all full.
		for _, word := range []endless{0x8080_8080_8080_8080, 0x0505_0505_0505_0505, 0x0101_0101_0101_0101} {
			elements, err := NewReader(word).Map(1, layout, 1000)
			if !errors.Is(err, ErrTooLarge) || len(elements) > 1000 {
				t.Errorf("Swiss %t, all words %#x: %d entries, %v", swiss, uint64(word), len(elements), err)
			}
		}
	}
}

func TestSliceOfAHugeLengthIsCutOff(t *testing.T) {
	header := le.AppendUint64(le.AppendUint64(le.AppendUint64(nil, 8), 1<<62), 1<<62)
	for _, elementBytes := range []int{0, 8, 1024} {
		elements, err := NewReader(endless(1)).Slice(header, elementBytes, 500_000)
		if !errors.Is(err, ErrTooLarge) || len(elements) > 500_000 {
			t.Errorf("elements of %d bytes: %d of them, %v", elementBytes, len(elements), err)
		}
	}
}

func TestCacheGivesWhatItsSourceHas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Its end lies within a block.
		source := make([]byte, 20*blockBytes+100)
		cache := NewCache(bytes.NewReader(source), 0, time.Now().Add(time.Hour))
		for range 3 {
			_, _ = rand.NewChaCha8([32]byte{rapid.Byte().Draw(t, "seed")}).Read(source)
			cache.Forget()
			for range 30 {
				at := rapid.IntRange(0, len(source)-1).Draw(t, "at")
				got := make([]byte, rapid.IntRange(1, min(len(source)-at, 2*blockBytes)).Draw(t, "length"))
				if _, err := cache.ReadAt(got, int64(at)); err != nil || !bytes.Equal(got, source[at:][:len(got)]) {
					t.Fatalf("%d bytes at %d differ: %v", len(got), at, err)
				}
			}
		}
	})
}

func TestCacheStopsAtItsDeadline(t *testing.T) {
	cache := NewCache(endless(1), 0, time.Now().Add(-time.Second))
	for range clockEvery {
		_, _ = cache.ReadAt(make([]byte, 8), 0)
	}
	if _, err := cache.ReadAt(make([]byte, 8), 0); !errors.Is(err, ErrTimeUp) || !cache.Expired() {
		t.Errorf("a read after the deadline gives %v", err)
	}
}
