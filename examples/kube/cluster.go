package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Only the first node has a GPU, and only the extender knows of licences.
const (
	gpu     = "example.com/gpu"
	licence = "example.com/licence"
)

// create posts an object to a path of the API. The format and its arguments give its JSON.
func (p *plane) create(ctx context.Context, path, format string, args ...any) error {
	_, err := p.do(ctx, http.MethodPost, "https://"+p.api+path, fmt.Sprintf(format, args...))
	return err
}

const nodeFormat = `{"metadata": {"name": "node-%d"}, "spec": {"taints": [%s]},
"status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "1000", %q: "%d"},
  "conditions": [{"type": "Ready", "status": "True"}]}}`

// populate adds what the cluster has before its first pod.
func (p *plane) populate(ctx context.Context, nodes int) error {
	const priorityClass = `{"metadata": {"name": "urgent"}, "value": 1000}`
	if err := p.create(ctx, "/apis/scheduling.k8s.io/v1/priorityclasses", priorityClass); err != nil {
		return err
	}
	for i := range nodes {
		taints, gpus := "", 0
		if i%10 >= 7 {
			taints = `{"key": "dedicated", "value": "storage", "effect": "NoSchedule"}`
		} else if i == 0 {
			gpus = 1
		}
		if err := p.create(ctx, "/api/v1/nodes", nodeFormat, i, taints, gpu, gpus); err != nil {
			return err
		}
	}
	return nil
}

// extender approves every node, slowly.
func extender(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var nodes struct{ NodeNames []string }
		if err := json.NewDecoder(r.Body).Decode(&nodes); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		time.Sleep(delay)
		_ = json.NewEncoder(w).Encode(nodes)
	}
}

// A cluster is a plane, and the pods that it has been given.
type cluster struct {
	nodes int
	*plane
	// pods counts all pods, placeable those that will be bound, and misfits those that fit no node.
	pods, placeable, misfits uint64
	// lastPod is the namespace and name of the pod that a command added last.
	lastPod string
	// lastGated names the latest pod with a gate, and churned counts the pods of the command churn.
	lastGated string
	churned   int
	// stopStream ends the stream of pods. It is nil if there is none.
	stopStream func() error
}

// settle returns once every pod is bound, or refused and waiting for a change. It does not
// wait for those whose bindings are denied.
func (c *cluster) settle(ctx context.Context) (now counts, err error) {
	err = poll(ctx, func() (bool, error) {
		now, err = c.counts(ctx)
		return now.Allocations >= c.placeable && now.Pending["unschedulable"] >= c.misfits, err
	})
	return now, err
}

// A pod is one entry of the answer to list: the pod's node, or else the message of its condition and its event.
type pod struct {
	Node    string `json:"node,omitempty"`
	Message string `json:"message,omitempty"`
}

func (c *cluster) list(ctx context.Context) (map[string]pod, error) {
	var list struct {
		Items []struct {
			Metadata struct{ Namespace, Name string }
			Spec     struct{ NodeName string }
			Status   struct{ Conditions []struct{ Message string } }
		}
	}
	body, err := c.do(ctx, http.MethodGet, "https://"+c.api+"/api/v1/pods", "")
	if err == nil {
		err = json.Unmarshal(body, &list)
	}
	pods := map[string]pod{}
	for _, item := range list.Items {
		p := pod{Node: item.Spec.NodeName}
		for _, condition := range item.Status.Conditions {
			p.Message += condition.Message
		}
		pods[item.Metadata.Namespace+"/"+item.Metadata.Name] = p
	}
	return pods, err
}
