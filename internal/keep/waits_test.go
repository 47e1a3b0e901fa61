package keep

import (
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/cycletest"
)

func TestWhichWaitsAreKept(t *testing.T) {
	const quick = time.Millisecond
	named := cycle.Keep{Matches: []cycle.Match{{Name: "etl"}}}
	failed := []cycle.Step{{Stage: cycle.StageBinding, Failed: true}}
	for name, c := range map[string]struct {
		rules        cycle.Keep
		wait         cycle.Wait
		kept, traced bool
	}{
		"quick":                     {wait: cycle.Wait{Waited: quick}},
		"slow":                      {wait: cycle.Wait{Waited: 1500 * quick}, kept: true, traced: true},
		"slow only by its rounding": {wait: cycle.Wait{Waited: 1500 * quick, Coarse: true}},
		"with a failed binding":     {wait: cycle.Wait{Timeline: failed}, kept: true},
		"under --all":               {rules: cycle.Keep{All: true}, kept: true},
		"named":                     {rules: named, wait: cycle.Wait{Name: "default/etl"}, kept: true},
		"of a named owner":          {rules: named, wait: cycle.Wait{Owners: []string{"etl"}}, kept: true},
		"of another name":           {rules: named, wait: cycle.Wait{Name: "etl-1"}},
	} {
		got := NewWaitKeeper(c.rules, 0, 1).Offer(&c.wait)
		traced := got != nil && got.TraceID != cycle.TraceID{}
		if (got != nil) != c.kept || traced != c.traced {
			t.Errorf("%s: kept as %+v", name, got)
		}
	}
}

func TestCapCountsTheWaitsThatItRefuses(t *testing.T) {
	k := NewWaitKeeper(cycle.Keep{}, 10, 1)
	for range 1000 {
		k.Offer(cycletest.Wait())
	}
	if k.Kept == 0 || k.Kept > 100 || k.Kept+k.Capped != 1000 {
		t.Errorf("%d are kept and %d capped", k.Kept, k.Capped)
	}
}
