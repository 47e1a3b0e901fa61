package otlp

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestSpansHaveTheirRefusalsAndTheirOwnOverhead(t *testing.T) {
	request := &cycle.Span{
		Tags: cycle.Tags{Level: "request"}, Function: "try", Count: 1, Overhead: 5, Failed: true, Offered: 1000,
		Refusals: []cycle.Refusal{
			{Reason: "no free room", Nodes: cycle.Counted(700)},
			{Reason: "zone <b>", Nodes: cycle.Counted(300), Estimated: true, Low: 280, High: 320},
		},
	}
	root := &cycle.Span{Count: 1, Overhead: 7, UnknownResult: true, Children: []*cycle.Span{request}}
	c := &cycle.Cycle{Overhead: 9, Root: root}
	whole := &item{id: cycle.TraceID{15: 1}, trees: []tree{{root: root, attributes: cycleAttributes(c)}}}

	var got []map[string]any
	for _, s := range newSpanMaker(resource.Empty()).spansOf([]*item{whole}) {
		attributes := map[string]any{}
		for _, a := range s.Attributes() {
			attributes[string(a.Key)] = a.Value.AsInterface()
		}
		got = append(got, attributes)
	}
	want := map[string]any{
		"level": "request", "code.function.name": "try", "count": int64(1), "overheadNs": int64(5), "failed": true,
		"offered": int64(1000),
		"refusals": `[{"reason":"no free room","nodes":700},` +
			`{"reason":"zone <b>","nodes":300,"estimated":true,"low":280,"high":320}]`,
	}
	if diff := cmp.Diff(want, got[0]); diff != "" {
		t.Errorf("the request's attributes differ:\n%s", diff)
	}
	if got[1]["overheadNs"] != int64(9) || got[1]["unknownResult"] != true {
		t.Errorf("the root's attributes are %v", got[1])
	}
}
