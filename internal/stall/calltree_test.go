package stall

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestFocusIsTheDeepestOwnFunctionThatMostStacksShare(t *testing.T) {
	s := &Sampler{Config: Config{Program: Program{Cycle: []string{"main.cycle"}}}}
	for _, c := range []struct {
		stacks map[string]time.Duration
		want   string
	}{
		{
			map[string]time.Duration{
				"main.preempt main.snapshot main.clone runtime.mallocgc": 50,
				"main.preempt main.snapshot main.add":                    20,
				"main.preempt main.snapshot maps.Copy":                   18,
				"main.sort":                                              2,
			},
			"main.snapshot 88ns [{main.clone 50ns}]",
		},
		{map[string]time.Duration{"main.a main.fit": 30, "main.b main.fit": 30, "main.c": 40}, "main.fit 60ns []"},
		{map[string]time.Duration{"main.walk main.walk main.walk": 90, "main.c": 10}, "main.walk 90ns []"},
		{map[string]time.Duration{"main.a": 50, "main.b": 50}, ""},
		{map[string]time.Duration{"example.com/library.Do": 100}, ""},
	} {
		var tree callTree
		for stack, d := range c.stacks {
			tree.add(strings.Fields("main.cycle "+stack), weight{watched: d})
		}
		got := ""
		if focus := s.focusOf(&tree, 0); focus != nil {
			got = fmt.Sprint(focus.Function, " ", focus.Time, " ", focus.Callees)
		}
		if got != c.want {
			t.Errorf("%v has the focus %q, want %q", c.stacks, got, c.want)
		}
	}
}

func TestFullTreeKeepsItsTimeAndMakesRoom(t *testing.T) {
	var tree callTree
	tree.add([]string{"main.hot"}, weight{watched: time.Second})
	for i := range 2 * maxCalls {
		tree.add([]string{fmt.Sprint("main.rare", i)}, weight{watched: 1})
	}
	if tree.calls != maxCalls {
		t.Errorf("it has %d calls", tree.calls)
	}
	tree.makeRoom(0)
	if tree.calls != 1 || tree.top.watched != time.Second+2*maxCalls {
		t.Errorf("%d calls are left, and %v", tree.calls, tree.top.watched)
	}
}

func TestLooksStandForTheTimeThatWasNotWatched(t *testing.T) {
	p := self(t).NewProfile()
	p.addCause(cycle.Lock, weight{watched: 200 * ms})
	p.addCause(cycle.Running, weight{looks: fewestLooks - 2})
	p.addCause(cycle.Lock, weight{looks: 1})
	if got := p.Summarize(time.Second).Causes; got[cycle.Lock] != 200*ms || got[cycle.Unknown] != 800*ms {
		t.Errorf("with too few looks, the causes are %v", got)
	}
	p.addCause(cycle.Running, weight{looks: 8 - (fewestLooks - 1)})
	if got := p.Summarize(time.Second).Causes; got[cycle.Lock] != 300*ms || got[cycle.Running] != 700*ms {
		t.Errorf("with eight looks, the causes are %v", got)
	}
}

func TestFocusStaysInAPluginThatCallsASharedHelper(t *testing.T) {
	const (
		root   = "example.com/team/sched/loop.cycle"
		plugin = "example.com/team/sched/plugins/affinity.count"
		helper = "example.com/team/sched/framework.matches"
	)
	s := &Sampler{Config: Config{Program: Program{Cycle: []string{root}}}}
	var tree callTree
	tree.add([]string{root, plugin, helper}, weight{watched: 90})
	tree.add([]string{root}, weight{watched: 10})
	focus := s.focusOf(&tree, 0)
	if got, want := fmt.Sprint(focus.Function, focus.Callees), plugin+"[{"+helper+" 90ns}]"; got != want {
		t.Errorf("the focus is %q, want %q", got, want)
	}
}
