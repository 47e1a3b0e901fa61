package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A batchScheduler schedules jobs, which wait in queues.
type batchScheduler interface {
	// start returns once the scheduler runs, with a queue named default that has no quota.
	start(context.Context, *plane, options) error
	addQueue(ctx context.Context, p *plane, name string, cpus int) error
	addJob(context.Context, *plane, job) error
	deleteJob(context.Context, *plane, job) error
	// list returns what the API server holds of each request.
	list(context.Context, *cluster) (map[string]pod, error)
	// cycles returns the number of its cycles, and their time in seconds.
	cycles(metrics) (count, seconds float64)
}

var batchSchedulers = map[string]batchScheduler{"volcano": volcano{}, "kueue": kueue{}, "yunikorn": &yunikorn{}}

// A job is a set of identical tasks.
type job struct {
	name, queue, cpu string
	tasks            int
	// gang is set if all must start together, and nowhere if they select a label that no node has.
	gang, urgent, nowhere bool
	// claim, unless it is empty, is a volume claim that they need.
	claim string
}

func parseJob(name string, options []string) (j job, err error) {
	j = job{name: name, queue: "default", cpu: "100m", tasks: 1}
	for _, option := range options {
		switch key, value, _ := strings.Cut(option, "="); key {
		case "tasks":
			j.tasks, err = strconv.Atoi(value)
		case "cpu":
			j.cpu = value
		case "queue":
			j.queue = value
		case "claim":
			j.claim = value
		case "gang":
			j.gang = true
		case "urgent":
			j.urgent = true
		case "nowhere":
			j.nowhere = true
		default:
			err = errUnknownCommand
		}
		if err != nil {
			return j, fmt.Errorf("%s: %w", option, errUnknownCommand)
		}
	}
	return j, nil
}

func (j job) priorityClass() string {
	if j.urgent {
		return "urgent"
	}
	return ""
}

func (j job) selector() string {
	if j.nowhere {
		return `{"zone": "nowhere"}`
	}
	return "{}"
}

func (j job) volumes() string {
	if j.claim == "" {
		return ""
	}
	return fmt.Sprintf(`{"name": "data", "persistentVolumeClaim": {"claimName": %q}}`, j.claim)
}

func (j job) podName(task int) string { return fmt.Sprintf("%s-%d", j.name, task) }

const taskFormat = `{"metadata": {"name": %q, "annotations": {%s}}, "spec": {"schedulerName": %q,
"priorityClassName": %q, "nodeSelector": %s, "volumes": [%s], "terminationGracePeriodSeconds": 0,
"containers": [{"name": "main", "image": "none", "resources": {"limits": {"cpu": %q}}}]}}`

// addTasks creates a job's pods. The annotations are members of a JSON object.
func (p *plane) addTasks(ctx context.Context, j job, scheduler, annotations string) error {
	for task := range j.tasks {
		err := p.create(ctx, "/api/v1/namespaces/default/pods", taskFormat,
			j.podName(task), annotations, scheduler, j.priorityClass(), j.selector(), j.volumes(), j.cpu)
		if err != nil {
			return err
		}
	}
	return nil
}

// runTasks marks a job's pods as running, as their kubelets would.
func (p *plane) runTasks(ctx context.Context, j job) error {
	for task := range j.tasks {
		if err := p.patch(ctx, podPath(j.podName(task))+"/status", `{"status": {"phase": "Running"}}`); err != nil {
			return err
		}
	}
	return nil
}

// podJobs has the methods of a batchScheduler whose requests are pods.
type podJobs struct{}

func (podJobs) list(ctx context.Context, c *cluster) (map[string]pod, error) { return c.list(ctx) }

func (podJobs) deleteJob(ctx context.Context, p *plane, j job) error {
	for task := range j.tasks {
		if err := p.remove(ctx, podPath(j.podName(task))); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes an object, unless it is gone.
func (p *plane) remove(ctx context.Context, path string) error {
	_, err := p.do(ctx, http.MethodDelete, "https://"+p.api+path, "")
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// installCRDs adds the custom resource definitions that match a pattern, from the directory crds beside the
// scheduler's own directory. It returns once the API server serves the given path.
func (p *plane) installCRDs(ctx context.Context, o options, pattern, path string) error {
	files, err := filepath.Glob(filepath.Join(filepath.Dir(o.scheduler), "..", "crds", pattern))
	if err != nil || len(files) == 0 {
		return fmt.Errorf("there is no ../crds/%s beside %s: make schedulers installs both", pattern, o.scheduler)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = p.create(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "%s", text)
		}
		if err != nil {
			return fmt.Errorf("define %s: %w", file, err)
		}
	}
	return p.await(ctx, "kube-apiserver", "https://"+p.api+path)
}

// startBatch starts a scheduler that serves its metrics without TLS.
func (p *plane) startBatch(ctx context.Context, o options, args ...string) error {
	if err := p.start(o.scheduler, args...); err != nil {
		return err
	}
	p.schedulerProcess = p.children[len(p.children)-1].Process
	return p.await(ctx, filepath.Base(o.scheduler), "http://"+p.scheduler+"/metrics")
}
