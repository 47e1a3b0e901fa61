package pod

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authorization "k8s.io/api/authorization/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// StartTimeout is how long a pod may take to start, with the pull of its image.
const StartTimeout = 2 * time.Minute

// CheckPermissions fails unless the user may create, use and delete the pod, so that no useless pod is left behind.
func CheckPermissions(ctx context.Context, client kubernetes.Interface, namespace string) error {
	var missing []string
	for _, permission := range []string{"create pods", "get pods", "delete pods", "create pods/exec"} {
		verb, what, _ := strings.Cut(permission, " ")
		resource, subresource, _ := strings.Cut(what, "/")
		review := &authorization.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorization.ResourceAttributes{
			Namespace: namespace, Verb: verb, Resource: resource, Subresource: subresource,
		}
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, meta.CreateOptions{})
		if err != nil {
			const fix = "check that kubectl auth can-i works, with the same flags"
			return &problem.Error{Step: "check your permissions", Cause: err, Fix: fix}
		}
		if !review.Status.Allowed {
			missing = append(missing, permission)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return problem.New("start a pod in "+namespace, "RBAC does not let you "+strings.Join(missing, ", ")+" there",
		"ask for the permissions in deploy/kubernetes/plugin-rbac.yaml, or give another --probe-namespace")
}

// Start creates the pod, and returns once it runs. Even after an error, the pod may exist.
func Start(ctx context.Context, client kubernetes.Interface, s Spec) error {
	pods := client.CoreV1().Pods(s.Namespace)
	if _, err := pods.Create(ctx, s.Pod(), meta.CreateOptions{}); err != nil {
		return explainRefusal(s.Namespace, err)
	}
	isRunning := func(ctx context.Context) (bool, error) {
		pod, err := pods.Get(ctx, s.Name, meta.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, problem.New(s.step(), "it was deleted", "check that kubectl get nodes lists that node")
		}
		if err != nil { // An API server that is in trouble may answer the next time.
			return false, nil
		}
		return pod.Status.Phase == core.PodRunning, s.startError(pod)
	}
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, StartTimeout, false, isRunning)
	if errors.Is(err, context.DeadlineExceeded) {
		cause := fmt.Sprintf("it is not running after %v; %s", StartTimeout, latestEvent(ctx, client, s))
		return problem.New(s.step(), cause, "check the node's kubelet and its pod network: kubectl describe node")
	}
	return err
}

func (s Spec) step() string { return "start a pod on " + s.Node }

func explainRefusal(namespace string, err error) error {
	e := &problem.Error{Step: "create a pod in " + namespace, Cause: err}
	switch {
	// Admission gives every refusal one status, so only the message tells which controller refused.
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "violates PodSecurity"):
		e.Cause = errors.New("its Pod Security level forbids hostPID and the capabilities that probe needs")
		e.Fix = "give --probe-namespace a namespace that has the label pod-security.kubernetes.io/enforce=privileged"
	case apierrors.IsNotFound(err):
		e.Fix = "give --probe-namespace a namespace that exists"
	default:
		e.Fix = "if a policy or a quota refuses it, give another --probe-namespace; --dry-run prints the pod"
	}
	return e
}

var imageErrors = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}

// startError returns why the pod will never run, or nil if it still may.
func (s Spec) startError(pod *core.Pod) error {
	const otherImage = "set --image to the image of the same release as this plugin"
	for _, c := range pod.Status.ContainerStatuses {
		waiting, ended := c.State.Waiting, c.State.Terminated
		switch {
		case waiting != nil && slices.Contains(imageErrors, waiting.Reason):
			const fix = "set --image to an image that the node can pull; for a private one, add --image-pull-secret"
			return problem.New(s.step(), waiting.Reason+": "+waiting.Message, fix)
		case waiting != nil && strings.HasSuffix(waiting.Reason, "Error"):
			return problem.New(s.step(), waiting.Reason+": "+waiting.Message, "check the pod, which --dry-run prints")
		case ended != nil && pod.Status.Reason == "":
			return problem.New(s.step(), "its container has ended: "+ended.Message, otherImage)
		}
	}
	if pod.Status.Phase == core.PodFailed {
		cause := "the kubelet has refused it: " + pod.Status.Message
		return problem.New(s.step(), cause, "fix that on the node, or run probe on the node itself")
	}
	return nil
}

func latestEvent(ctx context.Context, client kubernetes.Interface, s Spec) string {
	ofPod := meta.ListOptions{FieldSelector: "involvedObject.name=" + s.Name}
	events, err := client.CoreV1().Events(s.Namespace).List(ctx, ofPod)
	switch {
	case err != nil:
		return "its events cannot be read"
	case len(events.Items) == 0:
		return "the kubelet has reported no event for it"
	default:
		byTime := func(a, b core.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }
		return "its latest event is: " + slices.MaxFunc(events.Items, byTime).Message
	}
}
