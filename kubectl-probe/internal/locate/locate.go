// Package locate finds a cluster's schedulers, and the node on which each one's leader runs.
package locate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// A Scheduler is the running instance that does a scheduler's work.
type Scheduler struct {
	Name, Node string
	// Pod is its namespace and name. It is empty, as is Containers, if the scheduler is a plain process of its node.
	Pod string
	// Containers holds the ids of that pod's running containers.
	Containers []string
	// Profile picks it out among its node's processes. It is set only if it has no pod and is of a known kind.
	Profile string
	// Warning, unless it is empty, says why it may not be the leader.
	Warning string
}

// These errors say why a scheduler cannot be traced. Test for them with errors.Is.
var (
	ErrAbsent     = errors.New("it cannot be found by a Lease or by the usual pod labels")
	ErrOutOfReach = errors.New("the control plane is managed, and out of reach")
)

// A Finder looks for schedulers in one cluster.
type Finder struct{ Client kubernetes.Interface }

// Only returns the cluster's one scheduler that can be reached.
func (f Finder) Only(ctx context.Context) (Scheduler, error) {
	var found []Scheduler
	var choices []string
	errNone := problem.New("find a scheduler", "none of the known ones has a running pod or a Lease",
		"give --scheduler NAMESPACE/POD, or --node NODE")
	for _, k := range kinds {
		s, err := f.leaderOf(ctx, k)
		switch {
		case err == nil:
			found = append(found, s)
			choices = append(choices, "--scheduler "+s.Name)
		case errors.Is(err, ErrOutOfReach):
			errNone = err
		case !errors.Is(err, ErrAbsent):
			return Scheduler{}, err
		}
	}
	switch len(found) {
	case 0:
		return Scheduler{}, errNone
	case 1:
		return found[0], nil
	default:
		cause := fmt.Sprint(len(found), " schedulers are running")
		return Scheduler{}, problem.New("find a scheduler", cause, "choose one: "+strings.Join(choices, ", "))
	}
}

// Named returns the leader of a scheduler, or the pod that NAMESPACE/POD names.
func (f Finder) Named(ctx context.Context, name string) (Scheduler, error) {
	namespace, podName, isPod := strings.Cut(name, "/")
	if !isPod {
		return f.leaderOf(ctx, kindOf(name))
	}
	pod, err := f.Client.CoreV1().Pods(namespace).Get(ctx, podName, meta.GetOptions{})
	if err != nil {
		return Scheduler{}, cannotRead("the pod "+name, err)
	}
	return inPod("the scheduler", pod)
}

// Of returns the scheduler that a pod asks for.
func (f Finder) Of(ctx context.Context, pod *core.Pod) (Scheduler, error) {
	name := pod.Spec.SchedulerName
	s, err := f.Named(ctx, name)
	if !errors.Is(err, ErrAbsent) || kindOf(name).name == "kube-scheduler" {
		return s, err
	}
	return s, &problem.Error{
		Step:  fmt.Sprintf("find the scheduler %q, which %s/%s asks for", name, pod.Namespace, pod.Name),
		Cause: ErrAbsent,
		Fix: "if it is not running, that is why the pod waits; if it is, give --scheduler NAMESPACE/POD, " +
			"or, if that name is a profile of another scheduler, give that scheduler",
	}
}

func (f Finder) leaderOf(ctx context.Context, k kind) (Scheduler, error) {
	pods, err := f.podsOf(ctx, k)
	if err != nil {
		return Scheduler{}, err
	}
	holder, err := f.holderOf(ctx, k, pods)
	if err != nil {
		return Scheduler{}, err
	}
	if holder.host == "" {
		return onlyPod(k, pods)
	}
	if i := slices.IndexFunc(pods, func(p core.Pod) bool { return hasHostname(&p, holder.host) }); i >= 0 {
		return inPod(k.name, &pods[i])
	}
	s, err := f.onHost(ctx, k, holder.host)
	// A node's name need not be its hostname, so a pod on the host's network may still be the leader.
	// Any other pod beside a managed kube-scheduler is a different scheduler.
	usesHostNetwork := slices.ContainsFunc(pods, func(p core.Pod) bool { return p.Spec.HostNetwork })
	mayBeAPod := errors.Is(err, ErrAbsent) || errors.Is(err, ErrOutOfReach) && usesHostNetwork
	switch {
	case len(pods) > 0 && (mayBeAPod || holder.hasLapsed):
		s, err = onlyPod(k, pods)
		s.Warning = fmt.Sprintf("the Lease of %s names %q, so %s may be a standby", k.name, holder.host, s.Pod)
	case holder.hasLapsed:
		s.Warning = fmt.Sprintf("%s no longer renews its Lease, so it may not be running", k.name)
	}
	return s, err
}

// onlyPod returns the scheduler's only pod, for when no Lease names a leader.
func onlyPod(k kind, pods []core.Pod) (Scheduler, error) {
	switch len(pods) {
	case 0:
		const fix = "give --scheduler NAMESPACE/POD, or --node NODE"
		return Scheduler{}, &problem.Error{Step: "find " + k.name, Cause: ErrAbsent, Fix: fix}
	case 1:
		return inPod(k.name, &pods[0])
	}
	var choices []string
	for _, p := range pods {
		choices = append(choices, "--scheduler "+p.Namespace+"/"+p.Name)
	}
	cause := fmt.Sprintf("no Lease names one of its %d pods", len(pods))
	return Scheduler{}, problem.New("find the leader of "+k.name, cause, "choose one: "+strings.Join(choices, ", "))
}

// cached lets the API server answer from its cache, which matters in a large cluster.
const cached = "0"

func (f Finder) podsOf(ctx context.Context, k kind) ([]core.Pod, error) {
	for _, selector := range k.selectors {
		pods, err := f.runningPods(ctx, meta.ListOptions{LabelSelector: selector})
		if err != nil || len(pods) > 0 {
			return pods, err
		}
	}
	return nil, nil
}

func (f Finder) runningPods(ctx context.Context, options meta.ListOptions) ([]core.Pod, error) {
	options.ResourceVersion = cached
	list, err := f.Client.CoreV1().Pods(meta.NamespaceAll).List(ctx, options)
	if err != nil {
		return nil, cannotRead("the cluster's pods", err)
	}
	return slices.DeleteFunc(list.Items, func(p core.Pod) bool { return p.Status.Phase != core.PodRunning }), nil
}

func named(name string) meta.ListOptions {
	return meta.ListOptions{FieldSelector: fields.OneTermEqualSelector(meta.ObjectNameField, name).String()}
}

// onHost finds a leader that has none of the usual labels: a pod, or a process of a node.
func (f Finder) onHost(ctx context.Context, k kind, host string) (Scheduler, error) {
	pods, err := f.runningPods(ctx, named(host))
	if err != nil {
		return Scheduler{}, err
	}
	if len(pods) == 1 {
		return inPod(k.name, &pods[0])
	}
	nodes, err := f.Client.CoreV1().Nodes().List(ctx, meta.ListOptions{ResourceVersion: cached})
	if err != nil {
		return Scheduler{}, cannotRead("the nodes", err)
	}
	for _, node := range nodes.Items {
		if isSameHost(node.Name, host) || isSameHost(node.Labels[core.LabelHostname], host) {
			return Scheduler{Name: k.name, Node: node.Name, Profile: k.profile()}, nil
		}
	}
	step := fmt.Sprintf("reach %s, whose Lease names %q, which is neither a node nor a running pod", k.name, host)
	if k.name != "kube-scheduler" {
		return Scheduler{}, &problem.Error{Step: step, Cause: ErrAbsent, Fix: "start it, or give --node NODE"}
	}
	return Scheduler{}, &problem.Error{
		Step: step, Cause: ErrOutOfReach,
		Fix: "as on EKS, GKE and AKS, only schedulers that run as your own pods can be traced; " +
			"if that host is yours, run probe on it",
	}
}

// hasHostname reports whether a pod's processes see some hostname.
func hasHostname(pod *core.Pod, host string) bool {
	if pod.Spec.HostNetwork {
		return isSameHost(pod.Spec.NodeName, host)
	}
	return host != "" && (pod.Name == host || pod.Spec.Hostname == host)
}

// isSameHost allows either name to lack its domain.
func isSameHost(a, b string) bool {
	return a != "" && b != "" && (strings.HasPrefix(a+".", b+".") || strings.HasPrefix(b+".", a+"."))
}

func inPod(name string, pod *core.Pod) (Scheduler, error) {
	s := Scheduler{Name: name, Node: pod.Spec.NodeName, Pod: pod.Namespace + "/" + pod.Name}
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Running != nil && c.ContainerID != "" {
			s.Containers = append(s.Containers, c.ContainerID)
		}
	}
	if len(s.Containers) == 0 {
		return s, problem.New("trace "+s.Pod, "none of its containers is running, so it schedules nothing",
			"to see why, run kubectl describe pod and kubectl logs --previous")
	}
	return s, nil
}

func cannotRead(what string, err error) error {
	fix := "check that kubectl get pods works, with the same flags"
	switch {
	case apierrors.IsForbidden(err):
		fix = "RBAC refuses this: ask for the permissions in deploy/kubernetes/plugin-rbac.yaml, or give --node NODE"
	case apierrors.IsNotFound(err):
		fix = "check its name"
	}
	return &problem.Error{Step: "read " + what, Cause: err, Fix: fix}
}
