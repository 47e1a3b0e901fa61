package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/locate"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/pod"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// A plan is the pod to start, and what to run in it.
type plan struct {
	scheduler locate.Scheduler
	spec      pod.Spec
	args      []string
}

func makePlan(ctx context.Context, client kubernetes.Interface, c command, o *options) (p plan, err error) {
	p.args = []string{c.name}
	var asked *core.Pod
	if c.takesName {
		asked, err = findPod(ctx, client, o)
		if err != nil {
			return p, err
		}
		p.args = append(p.args, nameForProbe(asked, o.name))
	}
	p.scheduler, err = findScheduler(ctx, locate.Finder{Client: client}, asked, o)
	if err != nil {
		return p, err
	}
	p.spec = pod.Spec{
		Namespace: o.namespace, Name: newPodName(), Node: p.scheduler.Node, Image: o.image, PullSecrets: o.pullSecrets,
		// The plugin interrupts probe at the deadline, so the pod's own deadline must come later.
		Deadline: o.deadline + 2*pod.StartTimeout,
		Attaches: c.attaches, SysAdmin: o.sysAdmin == "always", NoColour: os.Getenv("NO_COLOR") != "",
	}
	p.args = append(p.args, o.passed...)
	if len(p.scheduler.Containers) > 0 && o.passed.last("pid") == "" && o.passed.last("name") == "" {
		p.args = append(p.args, "--container="+strings.Join(p.scheduler.Containers, ","))
	}
	if o.write != "" {
		p.args = append(p.args, "--write="+filepath.Base(o.write))
	}
	if o.profile == "" && p.scheduler.Profile != "" {
		p.args = append(p.args, "--profile="+p.scheduler.Profile)
	}
	return p, p.addProfile(o.profile)
}

// findPod returns the pod that why is asked about, or nil if no pod has that name.
func findPod(ctx context.Context, client kubernetes.Interface, o *options) (*core.Pod, error) {
	namespace, _, err := o.kubectl.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	name := o.name
	// kubectl get -o name writes pod/NAME.
	if before, after, found := strings.Cut(name, "/"); found {
		name = after
		if before != "pod" && before != "pods" {
			namespace = before
		}
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, nil
	}
	found, err := client.CoreV1().Pods(namespace).Get(ctx, name, meta.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		const text = "the namespace %s has no pod %s, so probe will look for anything of that name in the scheduler"
		say(fmt.Sprintf(text, namespace, name))
		return nil, nil
	case err != nil:
		const fix = "check that kubectl get pod works for it"
		return nil, &problem.Error{Step: "read the pod " + namespace + "/" + name, Cause: err, Fix: fix}
	}
	isKueueGate := func(gate core.PodSchedulingGate) bool { return gate.Name == "kueue.x-k8s.io/admission" }
	if slices.ContainsFunc(found.Spec.SchedulingGates, isKueueGate) && o.scheduler == "" {
		say("Kueue has not admitted this pod; to see why, run kubectl probe pending --scheduler kueue")
	}
	return found, nil
}

func nameForProbe(asked *core.Pod, typed string) string {
	if asked == nil {
		return typed
	}
	return asked.Namespace + "/" + asked.Name
}

func findScheduler(ctx context.Context, finder locate.Finder, asked *core.Pod, o *options) (locate.Scheduler, error) {
	switch {
	case o.node != "":
		return locate.Scheduler{Name: "the scheduler", Node: o.node}, nil
	case o.scheduler != "":
		return finder.Named(ctx, strings.ToLower(o.scheduler))
	case asked != nil:
		return finder.Of(ctx, asked)
	default:
		return finder.Only(ctx)
	}
}

// maxProfile is half of what a pod's annotations may hold.
const maxProfile = 128 << 10

// addProfile passes a built-in profile by its name, and puts a file's text in the pod.
func (p *plan) addProfile(profile string) error {
	if profile == "" {
		return nil
	}
	if _, err := os.Stat(profile); err != nil && !strings.ContainsAny(profile, `./\`) {
		p.args = append(p.args, "--profile="+profile)
		return nil
	}
	text, err := readProfile(profile)
	if err != nil {
		const fix = "give --profile a YAML file, or a built-in name"
		return &problem.Error{Step: "read the profile", Cause: err, Fix: fix}
	}
	p.spec.Profile = text
	p.args = append(p.args, "--profile="+pod.ProfileFile)
	return nil
}

func readProfile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// A byte order mark selects the encoding, so the file and its text can differ in size.
	decoded := transform.NewReader(io.LimitReader(file, maxProfile+1), unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(decoded)
	bytesRead, _ := file.Seek(0, io.SeekCurrent)
	if bytesRead > maxProfile || len(text) > maxProfile {
		return "", fmt.Errorf("%s is larger than %d KiB", path, maxProfile>>10)
	}
	if err == nil && len(text) == 0 {
		return "", fmt.Errorf("%s is empty", path)
	}
	return string(text), err
}
