package main

import (
	"context"
	"fmt"
	"os"
)

// volcano is Volcano's scheduler. No controller runs, so the example makes the pod groups itself.
type volcano struct{ podJobs }

const volcanoAPI = "/apis/scheduling.volcano.sh/v1beta1"

// volcanoConfig has the usual plugins, and both actions that evict.
const volcanoConfig = `{"actions": "enqueue, allocate, preempt, reclaim, backfill", "tiers": [
{"plugins": [{"name": "priority"}, {"name": "gang", "enablePreemptable": false}, {"name": "conformance"}]},
{"plugins": [{"name": "overcommit"}, {"name": "drf", "enablePreemptable": false}, {"name": "predicates"},
  {"name": "proportion"}, {"name": "nodeorder"}, {"name": "binpack"}]}]}`

func (v volcano) start(ctx context.Context, p *plane, o options) error {
	if err := p.installCRDs(ctx, o, "*.volcano.sh_*.yaml", volcanoAPI+"/queues"); err != nil {
		return err
	}
	if err := v.createQueue(ctx, p, "default", "{}"); err != nil {
		return err
	}
	if err := os.WriteFile(p.file("volcano.json"), []byte(volcanoConfig), 0o600); err != nil {
		return err
	}
	return p.startBatch(ctx, o,
		"--kubeconfig="+p.file("kubeconfig"), "--scheduler-conf="+p.file("volcano.json"), "--leader-elect=false",
		"--enable-metrics", "--listen-address="+p.scheduler, "--cache-dumper=false",
		fmt.Sprint("--kube-api-qps=", o.qps), fmt.Sprint("--kube-api-burst=", o.qps))
}

func (v volcano) addQueue(ctx context.Context, p *plane, name string, cpus int) error {
	return v.createQueue(ctx, p, name, fmt.Sprintf(`{"cpu": "%d"}`, cpus))
}

func (volcano) createQueue(ctx context.Context, p *plane, name, capability string) error {
	const queue = `{"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue",
"metadata": {"name": %q}, "spec": {"weight": 1, "reclaimable": true, "capability": %s}}`
	if err := p.create(ctx, volcanoAPI+"/queues", queue, name, capability); err != nil {
		return err
	}
	return p.patch(ctx, volcanoAPI+"/queues/"+name+"/status", `{"status": {"state": "Open"}}`)
}

func (volcano) addJob(ctx context.Context, p *plane, j job) error {
	const group = `{"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup",
"metadata": {"name": %q}, "spec": {"minMember": %d, "queue": %q, "priorityClassName": %q}}`
	minMember := 1
	if j.gang {
		minMember = j.tasks
	}
	const path = volcanoAPI + "/namespaces/default/podgroups"
	err := p.create(ctx, path, group, j.name, minMember, j.queue, j.priorityClass())
	if err != nil {
		return err
	}
	return p.addTasks(ctx, j, "volcano", fmt.Sprintf(`"scheduling.k8s.io/group-name": %q`, j.name))
}

func (volcano) cycles(m metrics) (count, seconds float64) {
	const metric = "volcano_e2e_scheduling_latency_milliseconds"
	return m.sum(metric + "_count"), m.sum(metric+"_sum") / 1000
}
