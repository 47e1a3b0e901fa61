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

// A janitor is a second process that deletes the pod if the plugin does not, as when that is killed. It
// has the plugin's own arguments, and so its credentials. It acts when its stdin closes with nothing read.
type janitor struct {
	client          kubernetes.Interface
	namespace, name string
	dismissal       io.WriteCloser
}

// janitorVariable makes a process a janitor, and holds the name of its pod.
const janitorVariable = "KUBECTL_PROBE_JANITOR"

func isJanitor() bool { return os.Getenv(janitorVariable) != "" }

// startJanitor must come before the pod is created.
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
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), janitorVariable+"="+j.name), detached()
	j.dismissal, err = cmd.StdinPipe()
	if err != nil {
		return err
	}
	return cmd.Start()
}

// deletePod dismisses the janitor, unless the pod may still be there.
func (j *janitor) deletePod() {
	defer j.dismissal.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err := pod.Delete(ctx, j.client, j.namespace, j.name)
	switch {
	case err == nil:
		_, _ = io.WriteString(j.dismissal, "done") // Otherwise it only looks for a pod that has gone.
	case !apierrors.IsNotFound(err):
		const text = "the pod %s/%s could not be deleted (%v); it ends by itself, and the next run deletes it"
		say(fmt.Sprintf(text, j.namespace, j.name, err))
	}
}

func beJanitor(client kubernetes.Interface, namespace, name string) error {
	if said, _ := io.ReadAll(os.Stdin); len(said) > 0 {
		return nil
	}
	// A pod that is not found may be one whose creation is still under way.
	isDeleted := func(ctx context.Context) (bool, error) { return pod.Delete(ctx, client, namespace, name) == nil, nil }
	return wait.PollUntilContextTimeout(context.Background(), 2*time.Second, time.Minute, true, isDeleted)
}
