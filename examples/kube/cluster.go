package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Only the first node has a GPU, and only the extender knows of licences.
const (
	gpu     = "example.com/gpu"
	licence = "example.com/licence"
)

func (p *plane) create(ctx context.Context, path, format string, args ...any) error {
	_, err := p.do(ctx, http.MethodPost, "https://"+p.api+path, fmt.Sprintf(format, args...))
	return err
}

func (p *plane) populate(ctx context.Context, nodes int) error {
	err := p.create(ctx, "/apis/scheduling.k8s.io/v1/priorityclasses", `{"metadata": {"name": "urgent"}, "value": 1000}`)
	for i := 0; i < nodes && err == nil; i++ {
		taints, gpus := "", 0
		if i%10 >= 7 {
			taints = `{"key": "dedicated", "value": "storage", "effect": "NoSchedule"}`
		} else if i == 0 {
			gpus = 1
		}
		err = p.create(ctx, "/api/v1/nodes", `{"metadata": {"name": "node-%d"}, "spec": {"taints": [%s]},
			"status": {"allocatable": {"cpu": "32", "memory": "128Gi", "pods": "1000", %q: "%d"}}}`, i, taints, gpu, gpus)
	}
	return err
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
	*plane
	// pods numbers them; placeable counts those that will be bound.
	pods, placeable, misfits uint64
	// halt, unless nil, stops the stream of pods.
	halt func() error
}

func (c *cluster) addPod(ctx context.Context, kind, priority, resource, amount string) error {
	if c.pods++; kind == "misfit" {
		c.misfits++
	} else {
		c.placeable++
	}
	return c.create(ctx, "/api/v1/namespaces/default/pods", `{"metadata": {"name": "%s-%d"}, "spec": {"priorityClassName": %q, "terminationGracePeriodSeconds": 0,
		"containers": [{"name": "main", "image": "none", "resources": {"limits": {%q: %q}}}]}}`, kind, c.pods, priority, resource, amount)
}

func (c *cluster) addSmall(ctx context.Context) error { return c.addPod(ctx, "web", "", "cpu", "10m") }

var errUnknown = errors.New("unknown command: see --help")

func (c *cluster) obey(ctx context.Context, command string) (answer counts, err error) {
	verb, number, _ := strings.Cut(command, " ")
	if verb != "counts" && c.halt != nil {
		err, c.halt = c.halt(), nil
	}
	switch n, _ := strconv.Atoi(number); {
	case err != nil:
	case verb == "resume":
		c.stream(ctx)
		fallthrough
	case verb == "counts":
		return c.counts(ctx)
	case verb == "pods":
		for ; n > 0 && err == nil; n-- {
			err = c.addSmall(ctx)
		}
	case verb == "misfit":
		err = c.addPod(ctx, verb, "", "cpu", "64")
	case verb == "extended":
		err = c.addPod(ctx, verb, "", licence, "1")
	case verb == "preempt":
		err = c.preempt(ctx)
	case verb != "pause" && verb != "list":
		err = errUnknown
	}
	if err == nil {
		answer, err = c.settle(ctx)
	}
	if err == nil && verb == "list" {
		answer.Pods, err = c.list(ctx)
	}
	return answer, err
}

// preempt leaves the GPU free again.
func (c *cluster) preempt(ctx context.Context) error {
	for _, priority := range []string{"", "urgent"} {
		if err := c.addPod(ctx, strings.TrimPrefix(priority+"-training", "-"), priority, gpu, "1"); err != nil {
			return err
		}
		if _, err := c.settle(ctx); err != nil {
			return err
		}
	}
	_, err := c.do(ctx, http.MethodDelete, fmt.Sprintf("https://%s/api/v1/namespaces/default/pods/urgent-training-%d", c.api, c.pods), "")
	return err
}

// stream adds a hundred pods a second, which leaves a small machine some rest.
func (c *cluster) stream(ctx context.Context) {
	stop, stopped := make(chan struct{}), make(chan error, 1)
	go func() {
		var err error
		for tick := time.Tick(10 * time.Millisecond); err == nil; err = c.addSmall(ctx) {
			select {
			case <-tick:
			case <-stop:
				stopped <- nil
				return
			}
		}
		stopped <- err
	}()
	c.halt = func() error {
		close(stop)
		return <-stopped
	}
}

// settle returns once every pod is bound, or refused and waiting for a change.
func (c *cluster) settle(ctx context.Context) (now counts, err error) {
	err = poll(ctx, func() (bool, error) {
		now, err = c.counts(ctx)
		return now.Allocations >= c.placeable && now.waiting >= c.misfits, err
	})
	return now, err
}

// A pod has a node, or the message of its condition, which is that of its event too.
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
