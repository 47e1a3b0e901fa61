package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/profile"
)

func span(level, phase, name, state string, children ...*cycle.Span) *cycle.Span {
	tags := cycle.Tags{Level: level, Phase: phase, Name: name, State: state}
	return &cycle.Span{Tags: tags, Count: 1, Children: children}
}

func failing(s *cycle.Span) *cycle.Span {
	s.Failed = true
	return s
}

// states lists the final state of a cycle's one allocation, and then each activity below its root.
func states(h *cycle.Header, c *cycle.Cycle) []string {
	a := ActivitiesOf(h, c).Allocations[0]
	list := []string{string(a.Final)}
	var add func([]*activity)
	add = func(activities []*activity) {
		for _, a := range activities {
			list = append(list, fmt.Sprint(a.Name, a.NodeID, strings.Join(a.NodeIDs, "+"), " ", a.State))
			add(a.Children)
		}
	}
	add(a.Root.Children)
	return list
}

func TestActivityStates(t *testing.T) {
	kube := &cycle.Header{
		Levels: cycle.Levels{Request: "root", Node: "node"}, Vocabulary: profile.VocabularyOf("kube-scheduler"),
	}
	unmapped := &cycle.Header{Levels: cycle.Levels{Request: "job", Node: "host"}}
	onB := []cycle.Placement{{Request: "p", Node: "b"}}
	folded := span("node", "filter", "", "Success")
	folded.Count, folded.Names = 2, []string{"a", "b"}

	for name, c := range map[string]struct {
		header *cycle.Header
		cycle  cycle.Cycle
		want   []string
	}{
		"only the chosen node is allocated": {
			kube,
			cycle.Cycle{Placements: onB, Root: span("root", "", "p", "Success",
				span("pod", "filter", "f", "Success",
					span("node", "filter", "a", "Success"),
					span("node", "filter", "b", "Success"),
					failing(span("node", "filter", "c", "Unschedulable"))))},
			[]string{"ALLOCATED", "f ACCEPTED", "a ACCEPTED", "b ALLOCATED", "c SKIPPED"},
		},
		"a chosen node that was folded is named": {
			kube,
			cycle.Cycle{Placements: onB, Root: span("root", "", "p", "Success", folded)},
			[]string{"ALLOCATED", "a+b ACCEPTED", "b ALLOCATED"},
		},
		"a root with no state that placed": {
			unmapped,
			cycle.Cycle{Placements: onB, Root: span("root", "", "", "",
				span("batch", "", "", "", span("job", "", "p", "ok")))},
			[]string{"ALLOCATED", "p ALLOCATED"},
		},
		"a root that did not fail, and placed nothing": {
			unmapped,
			cycle.Cycle{Counters: cycle.Counters{RequestsPlaced: cycle.Counted(0)}, Root: span("root", "", "", "idle")},
			[]string{"SKIPPED"},
		},
		"a result that could not be read is no allocation": {
			yunikornHeader(),
			cycle.Cycle{Root: span("root", "", "", cycle.Unreadable, span("request", "", "p", cycle.Unreadable))},
			[]string{"SKIPPED", "p SKIPPED"},
		},
		"a mapped state wins over a failure": {
			yunikornHeader(),
			cycle.Cycle{Root: failing(span("root", "", "", "Reserved",
				failing(span("app", "tryAllocate", "etl", "Reserved",
					failing(span("request", "tryAllocate", "p", "Reserved"))))))},
			[]string{"RESERVED", "etl ACCEPTED", "p RESERVED"},
		},
		"a refused request keeps its reservation": {
			yunikornHeader(),
			cycle.Cycle{Root: failing(span("root", "", "", "notPlaced",
				failing(span("request", "tryReservedAllocate", "p", "skip", span("node", "predicates", "a", "ok")))))},
			[]string{"SKIPPED", "p RE_RESERVED"},
		},
	} {
		if diff := cmp.Diff(c.want, states(c.header, &c.cycle)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
