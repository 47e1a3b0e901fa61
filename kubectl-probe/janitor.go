package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/schedprobe/schedprobe/kubectl-probe/internal/pod"
	"github.com/schedprobe/schedprobe/kubectl-probe/internal/problem"
)

// A janitor is a second process that deletes the pod if the plugin cannot, as when the plugin is killed. It runs with
// the plugin's arguments, and so has its credentials. It acts if its stdin closes before anything is written there.
type janitor struct {
	client          kubernetes.Interface
	namespace, name string
	stdin           io.WriteCloser
}

// janitorVariable makes a process a janitor, and holds the name of its pod.
const janitorVariable = "KUBECTL_PROBE_JANITOR"

func isJanitor() bool { return os.Getenv(janitorVariable) != "" }

// startJanitor must be called before the pod is created.
func startJanitor(client kubernetes.Interface, namespace, name string) (*janitor, error) {
	j := &janitor{client: client, namespace: namespace, name: name}
	if err := j.start(); err != nil {
		const step = "start the process that deletes the pod if this one is killed"
		return nil, &problem.Error{Step: step, Cause: err, Fix: "check that kubectl-probe may run its own executable"}
	}
	return j, nil
}

func (j *janitor) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), janitorVariable+"="+j.name)
	cmd.SysProcAttr = detached()
	j.stdin, err = cmd.StdinPipe()
	if err != nil {
		return err
	}
	return cmd.Start()
}

// deletePod deletes the pod, and tells the janitor to exit. If the deletion fails, the janitor tries again.
func (j *janitor) deletePod() {
	defer j.stdin.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err := pod.Delete(ctx, j.client, j.namespace, j.name)
	switch {
	case err == nil:
		_, _ = io.WriteString(j.stdin, "done") // If this fails, the janitor only looks for a pod that is gone.
	case !apierrors.IsNotFound(err):
		const text = "the pod %s/%s could not be deleted (%v); it ends by itself, and the next run deletes it"
		say(fmt.Sprintf(text, j.namespace, j.name, err))
	}
}

func runJanitor(client kubernetes.Interface, namespace, name string) error {
	if message, _ := io.ReadAll(os.Stdin); len(message) > 0 {
		return nil
	}
	// A pod that is not found may be one whose creation is still under way.
	isDeleted := func(ctx context.Context) (bool, error) { return pod.Delete(ctx, client, namespace, name) == nil, nil }
	return wait.PollUntilContextTimeout(context.Background(), 2*time.Second, time.Minute, true, isDeleted)
}
