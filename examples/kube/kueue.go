package main

import (
	"context"
	"encoding/json"
	"net/http"
)

// kueue is Kueue's scheduler. It admits a job as one workload, for which no pods are made.
type kueue struct{}

const (
	kueueAPI      = "/apis/kueue.x-k8s.io/v1beta2"
	workloadsPath = kueueAPI + "/namespaces/default/workloads"
	kueueKind     = `{"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": `
)

func (k kueue) start(ctx context.Context, p *plane, o options) error {
	if err := p.installCRDs(ctx, o, "kueue.*.yaml", workloadsPath); err != nil {
		return err
	}
	const flavor = kueueKind + `"ResourceFlavor", "metadata": {"name": "spot"}, "spec": {"nodeLabels": {"zone": "a"}}}`
	if err := p.create(ctx, kueueAPI+"/resourceflavors", flavor); err != nil {
		return err
	}
	const cpusOfNode = 32
	if err := k.addQueue(ctx, p, "default", cpusOfNode*o.nodes); err != nil {
		return err
	}
	return p.startBatch(ctx, o, p.scheduler)
}

func (kueue) addQueue(ctx context.Context, p *plane, name string, cpus int) error {
	const clusterQueue = kueueKind + `"ClusterQueue", "metadata": {"name": %q}, "spec": {"namespaceSelector": {},
"preemption": {"withinClusterQueue": "LowerPriority"}, "resourceGroups": [{"coveredResources": ["cpu"],
  "flavors": [{"name": "spot", "resources": [{"name": "cpu", "nominalQuota": %d}]}]}]}}`
	if err := p.create(ctx, kueueAPI+"/clusterqueues", clusterQueue, name, cpus); err != nil {
		return err
	}
	const localQueue = kueueKind + `"LocalQueue", "metadata": {"name": %[1]q}, "spec": {"clusterQueue": %[1]q}}`
	return p.create(ctx, kueueAPI+"/namespaces/default/localqueues", localQueue, name)
}

func (kueue) addJob(ctx context.Context, p *plane, j job) error {
	const workload = kueueKind + `"Workload", "metadata": {"name": %q}, "spec": {"queueName": %q, "priority": %d,
"podSets": [{"name": "main", "count": %d, "template": {"spec": {"nodeSelector": %s,
  "containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": %q}}}]}}}]}}`
	priority := 0
	if j.urgent {
		priority = 1000
	}
	return p.create(ctx, workloadsPath, workload, j.name, j.queue, priority, j.tasks, j.selector(), j.cpu)
}

func (kueue) deleteJob(ctx context.Context, p *plane, j job) error {
	return p.remove(ctx, workloadsPath+"/"+j.name)
}

// list gives an admitted workload's cluster queue as its node.
func (kueue) list(ctx context.Context, c *cluster) (map[string]pod, error) {
	var list struct {
		Items []struct {
			Metadata struct{ Namespace, Name string }
			Status   struct {
				Admission  struct{ ClusterQueue string }
				Conditions []struct{ Type, Status, Message string }
			}
		}
	}
	body, err := c.do(ctx, http.MethodGet, "https://"+c.api+workloadsPath, "")
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	workloads := map[string]pod{}
	for _, item := range list.Items {
		w := pod{Node: item.Status.Admission.ClusterQueue}
		for _, condition := range item.Status.Conditions {
			if condition.Type == "QuotaReserved" && condition.Status == "False" {
				w.Message = condition.Message
			}
		}
		workloads[item.Metadata.Namespace+"/"+item.Metadata.Name] = w
	}
	return workloads, err
}

func (kueue) cycles(m metrics) (count, seconds float64) {
	const metric = "kueue_admission_attempt_duration_seconds"
	return m.sum(metric + "_count"), m.sum(metric + "_sum")
}
