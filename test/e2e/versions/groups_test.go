package versions

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestProfilesAndPodGroups(t *testing.T) {
	forEachDir(t, *schedulers, func(t *testing.T, dir string) {
		var flags []string
		hasGroups := releaseOf(dir) >= "1.37"
		if hasGroups {
			flags = []string{"--groups"}
		}
		k := rig.Kube(t, planeFor(dir), dir, 10, flags...)
		path := filepath.Join(t.TempDir(), "run.jsonl.zst")
		p := rig.Trace(t, k.Scheduler, "--all", "--budget", "off", "--write", path)
		k.Ask("packed")
		p.Await(&p.Stdout, `"type":"async"`)
		if hasGroups {
			// Six nodes are left, which take one member each.
			k.Ask("gang 2")
			k.Ask("gang 5")
			rig.Until(t, "the refused members to be listed", func() bool {
				listing := rig.Output(t, "pending", "--pid", fmt.Sprint(k.Scheduler), "--format", "json")
				hasWholeGang := strings.Count(listing, `"name":"default/gang-3-`) == 5
				return hasWholeGang && strings.Contains(listing, "Insufficient cpu")
			})
			p.Await(&p.Stdout, `"name":"default/gang-3"`)
		}
		own := ask(t, k, "list")
		r := p.Stop()

		packed := firstCycleOf(t, &r, "default/packed-1")
		isRefused := slices.ContainsFunc(packed.Root.Children, func(s *cycle.Span) bool { return s.Failed })
		if len(spans(packed, cycle.Match{Phase: "profile", Info: "packer"})) != 1 || isRefused {
			t.Errorf("the pod of the other profile has the spans %v", packed.Root.Children)
		}
		if hasGroups {
			checkGroups(t, &r, &own)
		}
	})
}

func checkGroups(t *testing.T, r *rig.Recording, own *groundTruth) {
	placed, refused := firstCycleOf(t, r, "default/gang-2"), firstCycleOf(t, r, "default/gang-3")
	for _, p := range placed.Placements {
		if own.Pods[p.Request].Node != p.Node {
			t.Errorf("%s is on %q, and probe says %q", p.Request, own.Pods[p.Request].Node, p.Node)
		}
	}
	bindings := slices.DeleteFunc(slices.Clone(r.Async), func(a *cycle.Async) bool { return a.Number != placed.Number })
	if len(placed.Placements) != 2 || len(bindings) != 2 {
		t.Errorf("the group of two has %d placements and %d bindings", len(placed.Placements), len(bindings))
	}
	if placed.Root.Failed || !refused.Root.Failed || refused.Root.Info == "" {
		t.Errorf("the groups' cycles are %v and %v", placed.Root.Tags, refused.Root.Tags)
	}
	var failures int64
	for _, s := range spans(refused, cycle.Match{Phase: "failure"}) {
		failures += s.Count
	}
	if failures != 5 || refused.Counters.RequestsTried != cycle.Counted(5) || len(refused.Placements) > 0 {
		t.Errorf("the group of five has %d failures, and the counters %+v", failures, refused.Counters)
	}
}

func TestHintsAndResizes(t *testing.T) {
	forEachDir(t, *schedulers, func(t *testing.T, dir string) {
		// An extender would switch the hints off.
		k := rig.Kube(t, planeFor(dir), dir, 10, "--extender-delay", "0")
		p := rig.Trace(t, k.Scheduler, "--all", "--budget", "off")
		k.Ask("resize")
		k.Ask("packed 5")
		const requests = 5
		p.Until("the bindings", func() bool {
			return strings.Count(p.Stdout.String(), `"phase":"binding","name":"default/packed-`) == requests
		})
		r := p.Stop()

		hasHints := releaseOf(dir) >= "1.35"
		if hasSpan(&r, cycle.Match{Phase: "nodeHint", Info: "node-"}) != hasHints {
			t.Errorf("whether a cycle has a hint is not %t", hasHints)
		}
		resize := cycle.Match{Name: "default/growing-1", Info: "resizes a pod"}
		hasResizes := releaseOf(dir) >= "1.38"
		if hasSpan(&r, resize) != hasResizes {
			t.Errorf("whether a resize has a cycle is not %t", hasResizes)
		}
		placed := 0
		for _, c := range r.Cycles {
			placed += len(c.Placements)
		}
		if waits := r.Summary.Waits.Total.Count; placed != requests || waits != requests {
			t.Errorf("%d pods waited, and probe saw %d placements and %d waits", requests, placed, waits)
		}
	})
}
