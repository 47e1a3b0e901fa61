package node

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// kustomize applies a kustomization, in a directory that holds copies of deploy/kubernetes and of testdata.
func (n *node) kustomize(t *testing.T, kustomization string) {
	dir := t.TempDir()
	rig.Must(t, os.CopyFS(dir, os.DirFS(rig.Source("deploy/kubernetes"))))
	rig.Must(t, os.CopyFS(dir+"/testdata", os.DirFS("testdata")))
	kustomization += fmt.Sprintf("\nimages: [{name: schedprobe, newName: %s, newTag: %q}]\n", imageName, n.tag)
	rig.Must(t, os.WriteFile(dir+"/kustomization.yaml", []byte(kustomization), 0o600))
	n.Kubectl(t, "apply", "-k", dir)
	t.Cleanup(func() { n.Kubectl(t, "delete", "-k", dir, "--ignore-not-found", "--wait=false") })
}

func (n *node) testKustomization(t *testing.T) {
	lowerPerfEventParanoid(t)
	n.kustomize(t, "resources: [daemonset]")
	t.Cleanup(func() { n.Kubectl(t, "delete", "daemonset", "-n", "schedprobe", "schedprobe", "--cascade=foreground") })
	t.Log(n.await(t, "tracing pid", "logs", "-n", "schedprobe", "daemonset/schedprobe"))
	n.addPod(t, "seen-by-daemonset", "default-scheduler", tooMuchCPU)
	address := n.Kubectl(t, "get", "pods", "-n", "schedprobe", "-o", "jsonpath={..podIP}")
	metrics := "busybox wget -qO- http://" + address + ":9464/metrics"
	awaitInGuest(t, "schedprobe_cycles_total", metrics+" | grep '^schedprobe_cycles_total.* [1-9]'")

	t.Run("debug a node", func(t *testing.T) {
		n.Kubectl(t, "debug", "node/"+nodeName, "--image", n.image(), "--profile", "sysadmin", "--", "probe", "pending")
		pod := strings.TrimSpace(n.Kubectl(t, "get", "pods", "-o", "name",
			"--field-selector", "spec.nodeName="+nodeName))
		n.await(t, "default/huge", "logs", pod)
		n.Kubectl(t, "delete", pod)
	})
}

func (n *node) testSidecar(t *testing.T) {
	n.kustomize(t, "resources: [testdata/second-scheduler.yaml]\ncomponents: [sidecar]")
	logs := []string{"logs", "deployment/second-scheduler", "-c", "schedprobe"}
	t.Log(n.await(t, "CAP_SYS_ADMIN", logs...))
	n.await(t, "starts again", logs...)
	const state = `jsonpath={..qosClass} {..conditions[?(@.type=="Ready")].status} ` +
		`{..containerStatuses[*].restartCount}`
	n.await(t, "Guaranteed True 0 0", "get", "pods", "-l", "app=second", "-o", state)

	lowerPerfEventParanoid(t)
	t.Log(n.await(t, "tracing pid", logs...))
	n.addPod(t, "for-second", "second", tooMuchCPU)
	n.await(t, "Insufficient cpu", "describe", "pod", "for-second")

	// Two kube-schedulers now run on the node.
	t.Run("the plugin takes the pod's own scheduler", func(t *testing.T) {
		p := n.plugin(t, "why", "for-second", "--duration", "1s")
		n.finish(t, p, 0)
		wantAll(t, p.Stdout.String(), "default/for-second is parked", "Insufficient cpu")
		wantAll(t, p.Stderr.String(), "default/second-scheduler-")
		if strings.Contains(p.Stderr.String(), "CAP_SYS_ADMIN") {
			t.Error("it took a capability that this kernel does not demand")
		}
	})
	t.Run("debug a pod", func(t *testing.T) {
		pod := strings.TrimSpace(n.Kubectl(t, "get", "pods", "-l", "app=second", "-o", "name"))
		n.Kubectl(t, "debug", pod, "--target", "scheduler", "--container", "debug", "--image", n.image(),
			"--profile", "general", "--custom", rig.Source("deploy/kubernetes/debug.json"), "--", "probe", "pending")
		n.await(t, "default/for-second", "logs", pod, "-c", "debug")
	})
	n.await(t, "Guaranteed True 0 0", "get", "pods", "-l", "app=second", "-o", state)
}
