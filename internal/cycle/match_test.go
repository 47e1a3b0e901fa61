package cycle

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	span := Tags{
		Level: "request", Phase: "tryAllocate", Name: "etl-7", State: "skip", Info: "too large for any of 5,000 nodes",
	}
	for text, selects := range map[string]bool{
		"level=request,name=etl-7":             true,
		" Level = REQUEST , phase=tryallocate": true,
		"info=any of 5,000 nodes,state=skip":   true,
		"name=ETL-7":                           false,
		"name=etl":                             false,
		"level=app,name=etl-7":                 false,
	} {
		if m, err := ParseMatch(text); err != nil || m.Selects(&span) != selects {
			t.Errorf("%q selects: %t, %v", text, !selects, err)
		}
	}
	for text, cause := range map[string]string{
		"": "not tag=value", "etl-7": "not tag=value", "name=": "not tag=value",
		"app=x": "not a tag", "name=a,name=b": "one --match for each",
	} {
		if _, err := ParseMatch(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("ParseMatch(%q) = %v, want %q", text, err, cause)
		}
	}
}

func TestMatchNeeds(t *testing.T) {
	kinds := []Kind{{Level: "root"}, {Level: "app", Tier: TierObject}, {Level: "node", Tier: TierNode}}
	for m, want := range map[Match]Tier{
		{Level: "root"}: TierCycle, {Level: "root", State: "skip"}: TierObject,
		{Level: "app", Name: "a"}: TierObject, {Name: "a"}: TierNode, {Level: "app", Info: "room"}: TierNode,
	} {
		if got, err := m.Needs(kinds); got != want || err != nil {
			t.Errorf("%+v needs %s, %v; want %s", m, got, err, want)
		}
	}
	if _, err := (&Match{Level: "pod"}).Needs(kinds); err == nil {
		t.Error("a level that no span has was accepted")
	}
}
