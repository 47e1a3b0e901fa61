package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// A cluster has a real API server, and objects that stand for its nodes and schedulers. No pod runs.
type cluster struct{ *rig.ControlPlane }

func (c cluster) start(t *testing.T, user string, args ...string) *rig.Process {
	cmd := c.Command(user, "kubectl", append([]string{"probe"}, args...)...)
	cmd.Env = append(cmd.Env, "KUBECTL_PROBE_IMAGE=localhost/schedprobe:test")
	return rig.Start(t, cmd)
}

// expect runs the plugin, and checks its exit code and that its output has all the texts.
func (c cluster) expect(t *testing.T, user, args string, code int, texts ...string) {
	t.Helper()
	p := c.start(t, user, strings.Fields(args)...)
	got := p.Wait()
	said := p.Stdout.String() + p.Stderr.String()
	for _, text := range texts {
		if got != code || !strings.Contains(said, text) {
			t.Errorf("kubectl probe %s exited with %d, want %d and %q:\n%s", args, got, code, text, said)
		}
	}
}

func (c cluster) addPod(t *testing.T, namespace, name, labels, spec string) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {%s}},
  spec: {containers: [{name: main, image: main}], %s}}`
	c.Apply(t, "---\n"+fmt.Sprintf(pod, namespace, name, labels, spec))
}

// addScheduler adds a pod that seems to run, in a container whose id is one digit repeated.
func (c cluster) addScheduler(t *testing.T, namespace, name, labels, spec, digit string) {
	c.addPod(t, namespace, name, labels, spec)
	const status = `{"status": {"phase": "Running", "containerStatuses": [{"name": "main", "state": {"running": {}},
		"containerID": "containerd://%s"}]}}`
	c.Kubectl(t, "patch", "pod", "-n", namespace, name, "--subresource=status", "--type=merge",
		"-p", fmt.Sprintf(status, strings.Repeat(digit, 64)))
}

func (c cluster) setLeader(t *testing.T, namespace, lease, host string) {
	const format = "---\n{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: %s, name: %s}, " +
		"spec: {holderIdentity: %s_0a1b}}"
	c.Apply(t, fmt.Sprintf(format, namespace, lease, host))
}

func (c cluster) pluginPods(t *testing.T) string {
	return c.Kubectl(t, "get", "pods", "-A", "-l", "app.kubernetes.io/name=kubectl-probe", "-o", "name")
}

func TestPlugin(t *testing.T) {
	c := cluster{rig.StartControlPlane(t, *plane)}
	c.Kubectl(t, "apply", "-f", rig.Source("deploy/kubernetes/plugin-rbac.yaml"))
	for _, node := range []string{"control-1.example.com", "control-10.example.com"} {
		c.Apply(t, "---\n{apiVersion: v1, kind: Node, metadata: {name: "+node+"}}")
	}
	rig.Until(t, "RBAC", func() bool { return c.Command(rig.Operator, "kubectl", "get", "nodes").Run() == nil })
	t.Run("finds the leader", c.checkFindsLeader)
	t.Run("says who refuses", c.checkRefusals)
	t.Run("takes no command", c.checkArguments)
	t.Run("leaves no pod", c.checkDeletion)
}

func (c cluster) checkFindsLeader(t *testing.T) {
	const dry = "pending --dry-run"
	c.expect(t, rig.Operator, dry, 1, "none of the known ones")
	c.setLeader(t, "kube-system", "kube-scheduler", "ip-10-0-0-7")
	c.expect(t, rig.Operator, dry, 1, "managed, and out of reach")
	c.addScheduler(t, "default", "tenant", "component: kube-scheduler", "nodeName: worker-1", "c")
	c.expect(t, rig.Operator, dry, 1, "managed, and out of reach")
	c.Kubectl(t, "patch", "pod", "tenant", "--subresource=status", "--type=merge",
		"-p", `{"status": {"containerStatuses": [{"name": "main", "state": {"waiting": {}}}]}}`)
	c.expect(t, rig.Operator, dry+" --scheduler default/tenant", 1, "none of its containers is running")
	c.Kubectl(t, "delete", "pod", "tenant", "--force")

	c.Kubectl(t, "create", "namespace", "batch")
	c.addScheduler(t, "batch", "volcano-a", "app: volcano-scheduler", "nodeName: worker-1", "a")
	c.expect(t, rig.Operator, dry, 0, "nodeName: worker-1")
	c.setLeader(t, "batch", "volcano", "volcano-gone")
	c.expect(t, rig.Operator, dry, 0, "batch/volcano-a may be a standby")
	c.addScheduler(t, "batch", "volcano-b", "app: volcano-scheduler", "nodeName: worker-2", "b")
	c.expect(t, rig.Operator, dry, 1, "--scheduler batch/volcano-a, --scheduler batch/volcano-b")
	c.setLeader(t, "batch", "volcano", "volcano-b")
	c.expect(t, rig.Operator, dry, 0, "nodeName: worker-2", "--container=containerd://bbbb")
	c.expect(t, rig.Operator, dry+" --scheduler batch/volcano-a", 0, "nodeName: worker-1")

	// At first, kube-scheduler has no pod and is a plain process on its node, as in k3s.
	c.setLeader(t, "kube-system", "kube-scheduler", "control-10")
	c.expect(t, rig.Operator, dry, 1, "--scheduler kube-scheduler, --scheduler volcano")
	c.expect(t, rig.Operator, dry+" --scheduler Kube-Scheduler", 0, "nodeName: control-10.example.com",
		"--profile=kube-scheduler")
	for i, node := range []string{"control-1", "control-10"} {
		spec := "hostNetwork: true, nodeName: " + node + ".example.com"
		c.addScheduler(t, "kube-system", "kube-scheduler-"+node, "component: kube-scheduler", spec, fmt.Sprint(i))
	}
	c.addPod(t, "default", "web", "", "")
	c.addPod(t, "batch", "etl", "", "schedulerName: volcano")
	c.addPod(t, "batch", "typo", "", "schedulerName: vulcano")
	c.expect(t, rig.Operator, "why pod/web --dry-run", 0, "nodeName: control-10.", `"default/web"`, "://1111")
	c.expect(t, rig.Operator, "why etl -n batch --dry-run", 0, "nodeName: worker-2", `"batch/etl"`)
	c.expect(t, rig.Operator, "why batch/typo --dry-run", 1, `"vulcano"`, "that is why the pod waits")
}

func (c cluster) checkRefusals(t *testing.T) {
	c.expect(t, rig.Visitor, "pending", 1, "RBAC refuses")
	c.expect(t, rig.Visitor, "pending --node worker-1", 1, "RBAC does not let you create pods")
	c.Kubectl(t, "label", "namespace", "batch", "pod-security.kubernetes.io/enforce=baseline")
	rig.Until(t, "Pod Security", func() bool {
		run := c.Command(rig.Admin, "kubectl", "run", "x", "-n", "batch",
			"--image=x", "--privileged", "--dry-run=server")
		return run.Run() != nil
	})
	c.expect(t, rig.Admin, "why web --probe-namespace batch", 1, "its Pod Security level forbids", "--probe-namespace")
	c.expect(t, rig.Admin, "why web --probe-namespace absent", 1, "a namespace that exists")

	file := filepath.Join(t.TempDir(), "run.jsonl")
	rig.Must(t, os.WriteFile(file, []byte("old"), 0o600))
	c.expect(t, rig.Admin, "trace --node worker-1 --write "+file, 1, "exists")
	c.expect(t, rig.Visitor, "trace --node worker-1 --overwrite --write "+file, 1, "RBAC")
	if read(t, file) != "old" {
		t.Error("a run that never began has replaced the recording")
	}
}

func (c cluster) checkArguments(t *testing.T) {
	c.expect(t, rig.Admin, "trace -- /bin/sh", 2, "/bin/sh")
	c.expect(t, rig.Admin, "why web -- /bin/sh", 2, "accepts 1 arg")
	c.expect(t, rig.Admin, "why -- --pid=1", 2, "is not a valid name")
	c.expect(t, rig.Admin, "trace --node n --dry-run --slow -- --all", 0, `["trace" "--slow=--" "--all=true"]`)

	p := c.start(t, rig.Admin, "why", "$(HOSTNAME)", "--format", "$(HOSTNAME)", "--node", "n", "--dry-run")
	if p.Wait() != 0 || strings.Contains(p.Stdout.String(), "HOSTNAME") {
		t.Errorf("the pod is:\n%s%s", &p.Stdout, &p.Stderr)
	}
	c.Apply(t, p.Stdout.String(), "--dry-run=server", "--validate=strict", "--warnings-as-errors")

	// Each flag is the plugin's own, or one that probe's command has.
	const own = "--scheduler --node --image --image-pull-secret --probe-namespace --sys-admin --deadline --dry-run " +
		"--context --kubeconfig --namespace "
	for _, command := range []string{"why", "pending", "top", "trace", "doctor"} {
		known := own + rig.Printed(t, exec.Command(rig.Bin("probe"), command, "--help"))
		help := rig.Printed(t, exec.Command(rig.Bin("kubectl-probe"), command, "--help"))
		for _, flag := range regexp.MustCompile(`--[a-z-]+ `).FindAllString(help, -1) {
			if !strings.Contains(known, flag) && flag != "--duration " {
				t.Errorf("probe %s has no %s", command, flag)
			}
		}
	}
}

func (c cluster) checkDeletion(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		p := c.start(t, rig.Operator, "why", "web")
		p.Until("the pod", func() bool { return c.pluginPods(t) != "" })
		p.Signal(signal)
		if got := p.Wait(); got != code {
			t.Errorf("after %v it exited with %d:\n%s", signal, got, &p.Stderr)
		}
		p.Until("the pod to go", func() bool { return c.pluginPods(t) == "" })
	}
}
