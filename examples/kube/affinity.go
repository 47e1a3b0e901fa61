package main

import (
	"context"
	"fmt"
	"strings"
)

// antiAffinityPod returns a pod that may not share a node with pods that have any of a hundred labels. No pod has
// such a label, but the scheduler must compare each term with every pod to know that.
func antiAffinityPod(name string) podSpec {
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
		p := antiAffinityPod(c.nextName("resident"))
		p.more += fmt.Sprintf(`, "nodeName": "node-%d"`, added%c.nodes)
		added++
		return p
	})
}
