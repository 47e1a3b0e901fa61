package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schedprobe/schedprobe/internal/bintest"
	"github.com/schedprobe/schedprobe/internal/memory"
)

const pageBytes = 4096

// A copiedMemory keeps each page that is read from its source. Once that is gone, it has only those.
type copiedMemory struct {
	source io.ReaderAt
	pages  map[int64][]byte
	// changed holds words that differ from the pages.
	changed map[int64]uint64
}

func (m *copiedMemory) ReadAt(b []byte, at int64) (int, error) {
	for done := 0; done < len(b); {
		next := at + int64(done)
		page := m.pages[next/pageBytes]
		if page == nil && m.source != nil {
			page = make([]byte, pageBytes)
			if _, err := m.source.ReadAt(page, next/pageBytes*pageBytes); err != nil {
				return done, err
			}
			m.pages[next/pageBytes] = page
		}
		if page == nil || next < 0 {
			return done, io.ErrUnexpectedEOF
		}
		done += copy(b[done:], page[next%pageBytes:])
	}
	for place, word := range m.changed {
		if place >= at && place-at+8 <= int64(len(b)) {
			le.PutUint64(b[place-at:], word)
		}
	}
	return len(b), nil
}

// wordsThatMatter returns the places of the words that are not 0, and whose loss changes what is read.
func wordsThatMatter(y *toy, m *copiedMemory) (places []int64) {
	describe := func() string {
		r := y.reader(m)
		lengths, _ := r.Lengths()
		s, err := r.List("job-99")
		if err != nil {
			return ""
		}
		slices.SortFunc(s.Entries, func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
		text, _ := json.Marshal(s.Entries)
		return fmt.Sprint(lengths, string(text))
	}
	whole := describe()
	m.source = nil
	// Halving finds the few among the many.
	var search func(start, end int64)
	search = func(start, end int64) {
		page := m.pages[start/pageBytes][start%pageBytes:][:end-start]
		saved := slices.Clone(page)
		clear(page)
		matters := !bytes.Equal(page, saved) && describe() != whole
		copy(page, saved)
		if matters && end-start == 8 {
			places = append(places, start)
		} else if matters {
			search(start, (start+end)/2)
			search((start+end)/2, end)
		}
	}
	for _, number := range slices.Sorted(maps.Keys(m.pages)) {
		search(number*pageBytes, (number+1)*pageBytes)
	}
	return places
}

// FuzzMemory changes words of a real process's memory: into garbage, into huge lengths, and into
// pointers to other parts of it, which makes loops.
func FuzzMemory(f *testing.F) {
	y := startToy(f, bintest.Toolchain(strings.Split(*toolchains, " ")[0]))
	y.do("run", "park 10", "queue 11", "finish 99", "permit 12", "send 1")
	m := &copiedMemory{source: y.memory, pages: map[int64][]byte{}}
	places := wordsThatMatter(y, m)
	if len(places) < 100 {
		f.Fatalf("only %d words matter", len(places))
	}
	const changeBytes = 12
	random := rand.NewChaCha8([32]byte{})
	for range 300 {
		seed := make([]byte, 3*changeBytes)
		_, _ = random.Read(seed)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		m.changed = map[int64]uint64{}
		for change := range slices.Chunk(input[:min(len(input), 32*changeBytes)/changeBytes*changeBytes], changeBytes) {
			raw := le.Uint64(change[4:])
			other := places[raw%uint64(len(places))]
			values := []uint64{raw, raw % 1024, 1 << (raw % 64), uint64(other), memory.NewReader(m).Word(uint64(other))}
			m.changed[places[int(le.Uint16(change))%len(places)]] = values[int(change[2])%len(values)]
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := y.reader(m)
		_, _ = r.Lengths()
		r.Bindings()
		s, err := r.List("job-99")
		runtime.ReadMemStats(&after)
		if grown := int64(after.HeapSys) - int64(before.HeapSys); grown > 256<<20 {
			t.Errorf("the heap has grown by %d MiB", grown>>20)
		}
		if err != nil {
			return
		}
		for _, e := range s.Entries {
			if text := e.Name + e.Alias + e.Reason; !utf8.ValidString(text) || len(text) > 8*maxReason {
				t.Errorf("an entry has the texts %q", text)
			}
		}
	})
}
