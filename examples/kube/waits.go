package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// makePodsWait carries out a command that makes pods wait. It returns without waiting for the scheduler,
// and returns errUnknownCommand for any other command.
func (c *cluster) makePodsWait(ctx context.Context, verb, argument string) error {
	n, _ := strconv.Atoi(argument)
	switch verb {
	case "burst":
		return c.addMany(ctx, n, func() podSpec { return c.countPlaceable(smallPod(c.nextName("web"))) })
	case "crowd":
		return c.addMany(ctx, n, func() podSpec {
			p := podSpec{name: c.nextName("licensed"), priorityClass: "urgent", resource: licence, amount: "1"}
			return c.countPlaceable(p)
		})
	case "shy":
		return c.addMany(ctx, n, func() podSpec { return c.countPlaceable(antiAffinityPod(c.nextName("shy"))) })
	case "residents":
		return c.addResidents(ctx, n)
	case "misfits":
		c.misfits += uint64(max(n, 0))
		return c.addMany(ctx, n, func() podSpec { return oversizedPod(c.nextName("misfit")) })
	case "gated":
		return c.addGated(ctx)
	case "ungate":
		return c.patch(ctx, podPath(c.lastGated), `{"spec": {"schedulingGates": null}}`)
	case "wake":
		return c.addNodeFor(ctx, c.lastGated, cordoned)
	case "fit":
		c.placeable++
		return c.addNodeFor(ctx, c.lastGated, schedulable)
	case "freeze":
		return c.freeze(ctx, n)
	case "thaw":
		return c.apiProcess.Signal(syscall.SIGCONT)
	case "gang":
		return c.addGang(ctx, n)
	case "packed":
		return c.addMany(ctx, max(n, 1), func() podSpec {
			return podSpec{name: c.nextName("packed"), resource: "cpu", amount: "30", more: `"schedulerName": "packer"`}
		})
	case "resize":
		return c.addResizing(ctx)
	case "volume":
		return c.addWithVolume(ctx)
	case "churn":
		c.startStream(ctx, c.churn)
		return nil
	default:
		return errUnknownCommand
	}
}

func (c *cluster) countPlaceable(p podSpec) podSpec {
	c.placeable++
	return p
}

// addMany adds several pods at a time.
func (c *cluster) addMany(ctx context.Context, n int, next func() podSpec) error {
	const atOnce = 8
	errs := make([]error, atOnce)
	for added := 0; added < n && errors.Join(errs...) == nil; added += atOnce {
		var all sync.WaitGroup
		for i := range min(n-added, atOnce) {
			p := next()
			c.lastPod = p.fullName()
			all.Go(func() { errs[i] = c.createPod(ctx, p) })
		}
		all.Wait()
	}
	return errors.Join(errs...)
}

// addGated adds a pod that has a gate, and that needs a node which does not exist yet.
func (c *cluster) addGated(ctx context.Context) error {
	p := smallPod(c.nextName("late"))
	p.more = fmt.Sprintf(`"schedulingGates": [{"name": "example.com/approval"}], "nodeSelector": {"for": %q}`, p.name)
	c.lastGated = p.name
	return c.addPod(ctx, p)
}

// addResizing adds a pod that is on its node, and marks its resize as deferred, as a kubelet would.
func (c *cluster) addResizing(ctx context.Context) error {
	p := smallPod(c.nextName("growing"))
	p.more = `"nodeName": "node-9"`
	if err := c.addPod(ctx, p); err != nil {
		return err
	}
	const deferred = `{"status": {"conditions": [
{"type": "PodResizePending", "status": "True", "reason": "Deferred"}]}}`
	return c.patch(ctx, podPath(p.name)+"/status", deferred)
}

// These are the values of addNodeFor's argument unschedulable.
const cordoned, schedulable = true, false

// addNodeFor adds a node that some pods select. It wakes them, even if it is cordoned.
func (c *cluster) addNodeFor(ctx context.Context, label string, unschedulable bool) error {
	const format = `{"metadata": {"name": %q, "labels": {"for": %q}}, "spec": {"unschedulable": %t},
"status": {"allocatable": {"cpu": "1", "memory": "1Gi", "pods": "1"}}}`
	return c.create(ctx, "/api/v1/nodes", format, c.nextName("node-late"), label, unschedulable)
}

// freeze stops the API server with so many pods on their way. The scheduler is stopped while they
// are added, and then finds them in its socket.
func (c *cluster) freeze(ctx context.Context, n int) error {
	if err := c.schedulerProcess.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	err := c.makePodsWait(ctx, "burst", strconv.Itoa(n))
	time.Sleep(300 * time.Millisecond)
	return errors.Join(err, c.apiProcess.Signal(syscall.SIGSTOP), c.schedulerProcess.Signal(syscall.SIGCONT))
}

// addWithVolume adds a pod whose binding waits for a provisioner that does not exist.
func (c *cluster) addWithVolume(ctx context.Context) error {
	const class = `{"metadata": {"name": "absent"}, "provisioner": "example.com/absent",
"volumeBindingMode": "WaitForFirstConsumer"}`
	const claim = `{"metadata": {"name": %q}, "spec": {"storageClassName": "absent",
"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`
	if err := c.ensure(ctx, "/apis/storage.k8s.io/v1/storageclasses", class); err != nil {
		return err
	}
	p := smallPod(c.nextName("database"))
	if err := c.create(ctx, "/api/v1/namespaces/default/persistentvolumeclaims", claim, p.name); err != nil {
		return err
	}
	p.more = fmt.Sprintf(`"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": %q}}]`, p.name)
	return c.addPod(ctx, p)
}

// churnedPods is how many pods of the command churn exist at a time.
const churnedPods = 200

// churn adds a pod that will wait, changes an older one, and deletes the oldest. Every second one
// has a gate of its own name. Now and then a node wakes the others, which it then refuses.
func (c *cluster) churn(ctx context.Context) error {
	name := func(age int) string { return "churn-" + strconv.Itoa(c.churned-age) }
	c.churned++
	p := oversizedPod(name(0))
	p.more = `"nodeSelector": {"for": "nobody"}`
	if c.churned%2 == 0 {
		p.more = fmt.Sprintf(`"schedulingGates": [{"name": "example.com/%s"}]`, p.name)
	}
	if err := c.addPod(ctx, p); err != nil || c.churned <= churnedPods {
		return err
	}
	label := fmt.Sprintf(`{"metadata": {"labels": {"turn": "%d"}}}`, c.churned)
	if err := c.patch(ctx, podPath(name(churnedPods/2)), label); err != nil {
		return err
	}
	if _, err := c.do(ctx, http.MethodDelete, "https://"+c.api+podPath(name(churnedPods)), ""); err != nil {
		return err
	}
	if c.churned%churnedPods == 0 {
		return c.addNodeFor(ctx, "nobody", schedulable)
	}
	return nil
}

func podPath(name string) string { return "/api/v1/namespaces/default/pods/" + name }

func (p *plane) patch(ctx context.Context, path, merge string) error {
	_, err := p.do(ctx, http.MethodPatch, "https://"+p.api+path, merge)
	return err
}
