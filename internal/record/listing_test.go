package record

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

type waitsRead struct {
	cycle.Discard
	Waits    []*cycle.Wait
	Listings []*cycle.Listing
}

func (r *waitsRead) Wait(w *cycle.Wait) error {
	r.Waits = append(r.Waits, w)
	return nil
}

func (r *waitsRead) Listing(l *cycle.Listing) error {
	r.Listings = append(r.Listings, l)
	return nil
}

// linesOf returns a recording of a wait and a listing.
func linesOf(t *testing.T, l *cycle.Listing) []string {
	var b bytes.Buffer
	w := NewWriter(&b)
	header := &cycle.Header{Schema: cycle.Schema, Target: "42-0a", Start: cycletest.Example().Start}
	err := errors.Join(w.Header(header), w.Wait(cycletest.Wait()), w.Listing(l),
		w.Summary(cycletest.Summary()), w.Flush())
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(b.String()))
}

func readWaits(t *testing.T, lines []string) *waitsRead {
	got := &waitsRead{}
	open := func(*cycle.Header) (cycle.Output, error) { return got, nil }
	r := Reader{Warn: func(w string) { t.Error(w) }, Open: open}
	if err := r.Read(strings.NewReader(strings.Join(lines, ""))); err != nil {
		t.Fatal(err)
	}
	return got
}

// The golden file is part of the output contract: a key may be added to it, but none changed.
func TestLinesOfWaits(t *testing.T) {
	cycletest.Golden(t, "waits.jsonl", strings.Join(linesOf(t, cycletest.Listing(3))[1:3], ""))
}

func TestWaitsAndListingsAreReadAsTheyWereWritten(t *testing.T) {
	for _, pods := range []int{0, 1, partRequests, partRequests + 1, 3 * partRequests} {
		listing := cycletest.Listing(pods)
		want := &waitsRead{Waits: []*cycle.Wait{cycletest.Wait()}, Listings: []*cycle.Listing{listing}}
		if diff := cmp.Diff(want, readWaits(t, linesOf(t, listing))); diff != "" {
			t.Errorf("with %d pods: %s", pods, diff)
		}
	}
}

func TestListingThatLacksALineSaysSo(t *testing.T) {
	for _, lost := range []int{2, 3} {
		l := readWaits(t, slices.Delete(linesOf(t, cycletest.Listing(3*partRequests)), lost, lost+1)).Listings[0]
		if len(l.Requests) != 2*partRequests || l.Gaps == 0 {
			t.Errorf("without line %d it has %d requests, and the gaps %v", lost, len(l.Requests), l.Gaps.Names())
		}
	}
}
