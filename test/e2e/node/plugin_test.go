package node

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// plugin starts kubectl probe, with no more rights than deploy/kubernetes/plugin-rbac.yaml gives.
func (n *node) plugin(t *testing.T, args ...string) *rig.Process {
	cmd := n.Command(rig.Operator, "kubectl", append([]string{"probe"}, args...)...)
	cmd.Env = append(cmd.Env, "KUBECTL_PROBE_IMAGE="+n.image())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return rig.Start(t, cmd)
}

// finish waits for the plugin, checks its exit code, and checks that it has left neither a pod nor a probe.
func (n *node) finish(t *testing.T, p *rig.Process, code int) {
	t.Helper()
	if got := p.Wait(); got != code {
		t.Errorf("it exited with %d, want %d", got, code)
	}
	t.Log("\n" + p.Stderr.String() + p.Stdout.String())
	n.awaitNoPod(t)
}

var getPluginPods = []string{"get", "pods", "-A", "-l", "app.kubernetes.io/name=kubectl-probe"}

func (n *node) awaitNoPod(t *testing.T) {
	t.Helper()
	n.await(t, "No resources found", getPluginPods...)
	inGuest(t, "! pgrep -f '[t]ether'")
}

// sysAdmin saves time. Without it, the plugin starts a first pod only to learn that it needs CAP_SYS_ADMIN.
const sysAdmin = "--sys-admin=always"

func (n *node) testPlugin(t *testing.T) {
	t.Run("why", func(t *testing.T) {
		p := n.plugin(t, "why", "huge")
		n.finish(t, p, 0)
		wantAll(t, p.Stdout.String(), "default/huge is parked", "1 Insufficient cpu")
		wantAll(t, p.Stderr.String(), "kube-system/"+schedulerPod, "demands CAP_SYS_ADMIN")
	})
	t.Run("pending, with a profile from here", func(t *testing.T) {
		profile := filepath.Join(t.TempDir(), "mine.yaml")
		rig.Must(t, os.WriteFile(profile, []byte("\ufeffname: mine\r\nextends: kube-scheduler\r\n"), 0o600))
		p := n.plugin(t, "pending", "--profile", profile)
		n.finish(t, p, 0)
		wantAll(t, p.Stdout.String(), "pending in mine", "default/huge")
	})
	t.Run("doctor, without what the kernel demands", func(t *testing.T) {
		p := n.plugin(t, "doctor", "--sys-admin=never")
		n.finish(t, p, 1)
		wantAll(t, p.Stdout.String(), "CAP_SYS_ADMIN")
	})
	t.Run("a name stays a name", func(t *testing.T) {
		const name = "$(HOSTNAME) `id`; --pid=1 -- /usr/bin/probe"
		p := n.plugin(t, "why", name, "--duration=1s", sysAdmin)
		n.finish(t, p, 0)
		wantAll(t, p.Stdout.String(), name)
	})
	t.Run("a value stays a value", func(t *testing.T) {
		p := n.plugin(t, "pending", "--format", "$(HOSTNAME) -- id")
		n.finish(t, p, 2)
		wantAll(t, p.Stderr.String(), `--format cannot be "$(HOSTNAME) -- id"`)
	})
	t.Run("an image that is not there", func(t *testing.T) {
		p := n.plugin(t, "pending", "--image=localhost/absent:test")
		n.finish(t, p, 1)
		wantAll(t, p.Stderr.String(), "that the node can pull")
	})
	t.Run("a hang, recorded until Ctrl-C", n.testHang)
	t.Run("killed", func(t *testing.T) {
		p := n.plugin(t, "trace", sysAdmin)
		p.Await(&p.Stderr, "probe: tracing")
		rig.Must(t, syscall.Kill(-p.PID(), syscall.SIGKILL))
		n.finish(t, p, -1)
	})
	t.Run("cut off", func(t *testing.T) {
		p := n.plugin(t, "trace", sysAdmin)
		p.Await(&p.Stderr, "probe: tracing")
		p.Signal(syscall.SIGSTOP)
		n.await(t, "Completed", getPluginPods...)
		n.finish(t, n.plugin(t, "pending"), 0)
		p.Signal(syscall.SIGCONT)
		n.finish(t, p, 1)
	})
	t.Run("its pod is deleted", func(t *testing.T) {
		p := n.plugin(t, "trace", sysAdmin)
		p.Await(&p.Stderr, "probe: tracing")
		n.Kubectl(t, append([]string{"delete"}, getPluginPods[1:]...)...)
		n.finish(t, p, 1)
	})
	t.Run("a full disk", func(t *testing.T) {
		const script = `kubectl probe pending --image "$0" >/dev/full`
		p := rig.Start(t, n.Command(rig.Operator, "sh", "-c", script, n.image()))
		n.finish(t, p, 1)
		wantAll(t, p.Stderr.String(), "no space left")
	})
	t.Run("top", n.testTop)
}

func (n *node) testHang(t *testing.T) {
	asked := make(chan struct{}, 16)
	serve(t, "127.0.0.1:8888", func(http.ResponseWriter, *http.Request) {
		asked <- struct{}{}
		<-t.Context().Done()
	})
	n.addPod(t, "licensed", "default-scheduler", licence)
	t.Cleanup(func() { n.Kubectl(t, "delete", "pod", "licensed") })
	rig.Until(t, "the scheduler to hang", func() bool { return len(asked) > 0 })

	recording := filepath.Join(t.TempDir(), "run.jsonl.zst")
	p := n.plugin(t, "trace", "--write", recording)
	p.Await(&p.Stdout, "stuck because")
	rig.Must(t, syscall.Kill(-p.PID(), syscall.SIGINT))
	n.finish(t, p, 0)
	wantAll(t, p.Stdout.String(), "HTTPExtender")
	lines := rig.Printed(t, exec.Command(rig.Bin("probe"), "report", recording, "--format", "json"))
	wantAll(t, lines, `"type":"stuck"`, `"final":true`)
	if strings.Contains(lines, "warning") {
		t.Error(lines)
	}
}

func (n *node) testTop(t *testing.T) {
	socket := filepath.Join(rig.TempDir(t), "tmux")
	tmux := func(args ...string) string {
		args = append([]string{"-u", "-f", "/dev/null", "-S", socket}, args...)
		return rig.Printed(t, n.Command(rig.Operator, "tmux", args...))
	}
	const script = `modes=$(stty -g); kubectl probe top --image "$0" "$1"; code=$?
		[ "$modes" = "$(stty -g)" ] && echo restored $code; sleep 1h`
	tmux("new-session", "-d", "-x", "110", "-y", "30", "sh", "-c", script, n.image(), sysAdmin)
	t.Cleanup(func() { tmux("kill-server") })
	screen := func() string { return tmux("capture-pane", "-p") }
	t.Log("\n" + pollFor(t, "1 parked", screen))
	tmux("send-keys", "q")
	pollFor(t, "restored 0", screen)
	n.awaitNoPod(t)

	tmux("new-window", "kubectl", "probe", "top", "--image", n.image(), sysAdmin)
	pollFor(t, "1 parked", screen)
	tmux("kill-window")
	n.awaitNoPod(t)
}
