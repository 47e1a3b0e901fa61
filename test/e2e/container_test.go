package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// startOnOverlay starts the example from the lower layer of an overlay, as a container runtime does.
func startOnOverlay(t *testing.T) (_ *rig.Scheduler, path string) {
	dir := t.TempDir()
	// An upper layer cannot lie on another overlay, as the temporary directory may.
	rig.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, ""))
	t.Cleanup(func() { rig.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	rig.Printed(t, exec.Command("sh", "-ec", `cd "$0"; mkdir lower upper work root; cp "$1" lower`,
		dir, rig.Bin("yunikorn")))
	layers := fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work,metacopy=off", dir)
	rig.Must(t, syscall.Mount("overlay", dir+"/root", "overlay", 0, layers))
	path = filepath.Join(dir, "root", "yunikorn")
	return rig.StartScheduler(t, exec.Command(path, "--load", "steady")), path
}

func TestExecutableThatIsCopiedUp(t *testing.T) {
	s, path := startOnOverlay(t)
	before := rig.Trace(t, s.PID(), "--all")
	before.Await(&before.Stdout, `"type":"cycle"`)

	// Chmod makes overlayfs copy the file to the upper layer. From then on, the running probe would see
	// nothing in its windows, and a new probe would see nothing at all.
	rig.Must(t, os.Chmod(path, 0o700))
	after := rig.Start(t, exec.Command(rig.Bin("probe"), "trace", "--pid", fmt.Sprint(s.PID())))
	checkRefusal(t, after, 1, "overlayfs has copied its executable up")
	if before.Wait() != 1 || !strings.Contains(before.Stderr.String(), "overlayfs has copied") {
		t.Errorf("the running probe has said:\n%s", &before.Stderr)
	}
}

func TestContainerWithNoScheduler(t *testing.T) {
	rig.YuniKorn(t)
	p := rig.Start(t, exec.Command(rig.Bin("probe"), "pending", "--container", "containerd://0123456789AB"))
	checkRefusal(t, p, 1, "find a scheduler in the container 0123456789ab: none is running")
}

func TestSupervisorOutlivesAnAgentThatFails(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	p := rig.Start(t, exec.Command(rig.Bin("probe"), "supervise", "agent",
		"--listen", "127.0.0.1:0", "--token-file", token))
	p.Await(&p.Stderr, "starts again")
	rig.Must(t, os.WriteFile(token, []byte("0123456789abcdef"), 0o600))
	p.Await(&p.Stderr, "waiting for schedulers")
	p.Signal(syscall.SIGTERM)
	if p.Wait() != 0 || !strings.Contains(p.Stderr.String(), "msg=stopped") {
		t.Errorf("it has said:\n%s", &p.Stderr)
	}
}
