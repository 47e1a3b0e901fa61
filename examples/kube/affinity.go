package main

import (
	"context"
	"fmt"
	"strings"
)

// shyPod may not share a node with pods that have any of a hundred labels. No pod has one, but
// the scheduler must compare each of its terms with every pod to know that.
func shyPod(name string) podSpec {
	const term = `{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "%s-%d"}}}`
	terms := make([]string, 100)
	for i := range terms {
		terms[i] = fmt.Sprintf(term, name, i)
	}
	p := smallPod(name)
	p.more = `"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [` +
		strings.Join(terms, ", ") + `]}}`
	return p
}

// addResidents adds pods with anti-affinity that are on their nodes already.
func (c *cluster) addResidents(ctx context.Context, n int) error {
	added := 0
	return c.addMany(ctx, n, func() podSpec {
		p := shyPod(c.nextName("resident"))
		p.more += fmt.Sprintf(`, "nodeName": "node-%d"`, added%c.nodes)
		added++
		return p
	})
}
