// Package remote runs probe in its pod, and brings its outputs back.
package remote

import (
	"context"
	"net/http"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/pod"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// A Pod is a pod that pod.Start has started.
type Pod struct {
	Config          *rest.Config
	Client          kubernetes.Interface
	Namespace, Name string
}

// exec runs probe with some arguments. They reach it as they are: there is no shell, and
// unlike in a pod's own command, Kubernetes expands no $(VARIABLE) in them.
func (p Pod) exec(ctx context.Context, args []string, streams remotecommand.StreamOptions) error {
	options := &core.PodExecOptions{
		Container: pod.Container, Command: append([]string{pod.Probe}, args...),
		Stdin: streams.Stdin != nil, Stdout: true, Stderr: streams.Stderr != nil, TTY: streams.Tty,
	}
	url := p.Client.CoreV1().RESTClient().Post().Namespace(p.Namespace).Resource("pods").Name(p.Name).
		SubResource("exec").VersionedParams(options, scheme.ParameterCodec).URL()
	overWebSocket, err := remotecommand.NewWebSocketExecutor(p.Config, http.MethodGet, url.String())
	if err != nil {
		return err
	}
	overSPDY, err := remotecommand.NewSPDYExecutor(p.Config, http.MethodPost, url)
	if err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(overWebSocket, overSPDY, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, streams)
}

// Ping fails unless commands can be run in the pod.
func (p Pod) Ping(ctx context.Context) error {
	_, err := p.query(ctx, "--version")
	return err
}

// LacksSysAdmin reports whether the node's kernel refuses something because the pod lacks CAP_SYS_ADMIN.
func (p Pod) LacksSysAdmin(ctx context.Context) (bool, error) {
	lacks, err := p.query(ctx, "tether", "lacks")
	return strings.Contains(lacks, "CAP_SYS_ADMIN"), err
}

// query runs a quick command. It sets a timeout, since the API server waits for ever if a kubelet does not answer.
func (p Pod) query(ctx context.Context, args ...string) (stdout string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var answer strings.Builder
	if err := p.exec(ctx, args, remotecommand.StreamOptions{Stdout: &answer}); err != nil {
		return "", p.execError(err)
	}
	return answer.String(), nil
}

func (p Pod) execError(err error) error {
	const fix = "check that kubectl exec works on that node, and that nothing has deleted the pod"
	return &problem.Error{Step: "run probe in " + p.Namespace + "/" + p.Name, Cause: err, Fix: fix}
}
