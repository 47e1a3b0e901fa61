// Package remote runs probe in its pod, and brings its outputs back.
package remote

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/pod"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// A Pod is one that pod.Start has started.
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

// LacksSysAdmin reports whether the node's kernel refuses something for want of CAP_SYS_ADMIN.
func (p Pod) LacksSysAdmin(ctx context.Context) (bool, error) {
	var lacks bytes.Buffer
	if err := p.exec(ctx, []string{"tether", "lacks"}, remotecommand.StreamOptions{Stdout: &lacks}); err != nil {
		return false, p.lost(err)
	}
	return strings.Contains(lacks.String(), "CAP_SYS_ADMIN"), nil
}

func (p Pod) lost(err error) error {
	const fix = "check that kubectl exec works on that node, and that nothing has deleted the pod"
	return &problem.Error{Step: "run probe in " + p.Namespace + "/" + p.Name, Cause: err, Fix: fix}
}
