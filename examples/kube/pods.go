package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
)

// A podSpec is a pod with one container, which needs some amount of one resource.
type podSpec struct {
	namespace        string // "default" if empty
	name             string
	priorityClass    string
	resource, amount string
	// more holds further members of its spec, as JSON.
	more string
}

func (p podSpec) fullName() string { return cmp.Or(p.namespace, "default") + "/" + p.name }

func oversizedPod(name string) podSpec { return podSpec{name: name, resource: "cpu", amount: "64"} }

func smallPod(name string) podSpec { return podSpec{name: name, resource: "cpu", amount: "10m"} }

// nextName numbers the pods of all kinds in one sequence.
func (c *cluster) nextName(kind string) string {
	c.pods++
	return fmt.Sprintf("%s-%d", kind, c.pods)
}

const podFormat = `{"metadata": {"name": %q}, "spec": {"priorityClassName": %q, "terminationGracePeriodSeconds": 0,
"containers": [{"name": "main", "image": "none", "resources": {"limits": {%q: %q}}}]%s}}`

func (c *cluster) addPod(ctx context.Context, p podSpec) error {
	c.lastPod = p.fullName()
	return c.createPod(ctx, p)
}

func (p *plane) createPod(ctx context.Context, spec podSpec) error {
	if spec.more != "" {
		spec.more = ", " + spec.more
	}
	path := "/api/v1/namespaces/" + cmp.Or(spec.namespace, "default") + "/pods"
	return p.create(ctx, path, podFormat, spec.name, spec.priorityClass, spec.resource, spec.amount, spec.more)
}

// addPlaceable adds a pod that will be bound.
func (c *cluster) addPlaceable(ctx context.Context, p podSpec) error {
	return c.addPod(ctx, c.countPlaceable(p))
}

func (c *cluster) addSmall(ctx context.Context) error {
	return c.addPlaceable(ctx, smallPod(c.nextName("web")))
}

// preempt gives the GPU to a pod, has an urgent one evict it, and leaves the GPU free again.
func (c *cluster) preempt(ctx context.Context) error {
	victim := podSpec{name: c.nextName("training"), resource: gpu, amount: "1"}
	urgent := podSpec{name: c.nextName("urgent-training"), priorityClass: "urgent", resource: gpu, amount: "1"}
	for _, p := range []podSpec{victim, urgent} {
		if err := c.addPlaceable(ctx, p); err != nil {
			return err
		}
		if _, err := c.settle(ctx); err != nil {
			return err
		}
	}
	_, err := c.do(ctx, http.MethodDelete, "https://"+c.api+podPath(urgent.name), "")
	return err
}

// The longest names that Kubernetes allows.
const (
	maxNamespace = 63
	maxPodName   = 253
)

// addLong adds a pod with the longest name and namespace. Such names differ only at their ends.
func (c *cluster) addLong(ctx context.Context) error {
	namespace := strings.Repeat("n", maxNamespace)
	if err := c.ensure(ctx, "/api/v1/namespaces", `{"metadata": {"name": "`+namespace+`"}}`); err != nil {
		return err
	}
	end := c.nextName("-long")
	p := smallPod(strings.Repeat("p", maxPodName-len(end)) + end)
	p.namespace = namespace
	return c.addPlaceable(ctx, p)
}

// ensure creates an object, unless it exists.
func (p *plane) ensure(ctx context.Context, path, object string) error {
	err := p.create(ctx, path, "%s", object)
	if hasStatus(err, http.StatusConflict) {
		return nil
	}
	return err
}

// This policy denies the binding of each pod whose name begins with denied-.
const (
	policy = `{"metadata": {"name": "frozen"}, "spec": {
"matchConstraints": {"resourceRules": [
  {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/binding"]}]},
"validations": [
  {"expression": "!request.name.startsWith('denied-')", "message": "this pod may not run", "reason": "Forbidden"}]}}`
	policyBinding = `{"metadata": {"name": "frozen"}, "spec": {"policyName": "frozen", "validationActions": ["Deny"]}}`
)

// addDenied adds a pod whose binding is denied, and returns once a binding has failed.
func (c *cluster) addDenied(ctx context.Context) error {
	if err := c.enforcePolicy(ctx); err != nil {
		return err
	}
	before, err := c.counts(ctx)
	if err != nil {
		return err
	}
	if err := c.addPod(ctx, smallPod(c.nextName("denied"))); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		now, err := c.counts(ctx)
		return now.Errors > before.Errors, err
	})
}

// enforcePolicy creates the policy, and waits for the API server to apply it.
func (p *plane) enforcePolicy(ctx context.Context) error {
	const group = "/apis/admissionregistration.k8s.io/v1/"
	if err := p.ensure(ctx, group+"validatingadmissionpolicies", policy); err != nil {
		return err
	}
	if err := p.ensure(ctx, group+"validatingadmissionpolicybindings", policyBinding); err != nil {
		return err
	}
	// The binding of a pod that does not exist is not found, until the policy denies it first.
	return poll(ctx, func() (bool, error) {
		const binding = `{"metadata": {"name": "denied-0"}, "target": {"name": "node-0"}}`
		err := p.create(ctx, "/api/v1/namespaces/default/pods/denied-0/binding", binding)
		if hasStatus(err, http.StatusForbidden) || hasStatus(err, http.StatusNotFound) {
			return hasStatus(err, http.StatusForbidden), nil
		}
		return false, err
	})
}
