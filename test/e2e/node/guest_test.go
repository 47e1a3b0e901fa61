package node

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

const (
	// guestAddress is the address that QEMU gives the guest. The tests' own loopback has it too,
	// so the API server reaches the kubelet at the address that the kubelet reports.
	guestAddress = "10.0.2.15"
	// hostAddress is where the guest reaches this machine's loopback.
	hostAddress = "10.0.2.2"
)

// A node is a guest whose kubelet has joined a control plane on this machine.
type node struct {
	*rig.ControlPlane
	// tag is the tag of probe's image.
	tag string
}

const (
	nodeName     = "control-1"
	imageName    = "localhost/schedprobe"
	schedulerPod = "kube-scheduler-" + nodeName
)

func (n *node) image() string { return imageName + ":" + n.tag }

func startNode(t *testing.T) *node {
	// The route's source must be 127.0.0.1, the only source address that QEMU rewrites. Otherwise
	// packets would reach the guest from its own address, and it would drop them.
	const network = `ip link set lo up; ip route add local "$0" dev lo src 127.0.0.1 table local`
	rig.Printed(t, exec.Command("sh", "-ec", network, guestAddress))
	n := &node{ControlPlane: rig.StartControlPlane(t, *plane)}
	version := strings.TrimSpace(rig.Printed(t, exec.Command(rig.Source("scripts/version"))))
	n.tag = strings.ReplaceAll(version, "+", "-")
	n.StartControllers()

	const kernelFlags = "root=/dev/vda rw console=ttyS0 quiet panic=-1 net.ifnames=0 tsc=reliable mitigations=off " +
		"init_on_alloc=0 rcupdate.rcu_expedited=1 systemd.wants=shell.socket systemd.wants=kubelet.service " +
		`init=/bin/sh -- -c "tar --no-overwrite-dir -xf /dev/vdb -C /; exec /sbin/init"`
	forward := func(port int) string { return fmt.Sprintf(",hostfwd=tcp:%s:%d-:%[2]d", guestAddress, port) }
	qemu := rig.Start(t, exec.Command("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "4G",
		"-nographic", "-no-reboot", "-kernel", *guest+"/vmlinuz", "-initrd", *guest+"/initrd.img",
		"-append", kernelFlags, "-drive", "if=virtio,format=raw,snapshot=on,file="+*guest+"/disk",
		"-drive", "if=virtio,format=raw,file="+n.pack(t),
		"-nic", "user,model=virtio-net-pci"+forward(2222)+forward(10250)))
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := tryInGuest("journalctl --no-pager -n 40")
			t.Log(&qemu.Stdout, log)
		}
	})
	n.await(t, "Ready", "get", "nodes")
	n.await(t, "Running", "get", "pods", "-n", "kube-system")
	n.await(t, nodeName+"_", "get", "leases", "-n", "kube-system")
	return n
}

// pack returns a tar of all that the guest gets on top of its disk.
func (n *node) pack(t *testing.T) string {
	root, work := t.TempDir(), t.TempDir()
	rig.Must(t, os.CopyFS(root, os.DirFS("testdata/guest")))
	rig.Must(t, os.WriteFile(root+"/etc/kubernetes/kubeconfig", n.KubeconfigFor(rig.Admin, hostAddress), 0o644))
	const script = `root=$0 work=$1
		install -D "$2" "$root/usr/bin/kubelet"
		scripts/dist "$root/dist" amd64
		scripts/dist-image "$work" amd64
		install -D "$work"/*_image.tar "$root/images/schedprobe.tar"
		for program in "$3" "$4"; do
			name=$(basename "$program")
			install -D "$program" "$work/$name/$name"
			install -D /lib64/ld-linux-x86-64.so.2 "$work/$name/lib64/ld-linux-x86-64.so.2" # A PIE names it.
			go -C scripts/image run . -name "localhost/$name:test" -layout "$work/$name.oci" \
				-entrypoint "/$name" "amd64=$work/$name"
			tar -C "$work/$name.oci" -cf "$root/images/$name.tar" .
		done
		tar -C "$root" -cf "$work/files.tar" .`
	cmd := exec.Command("sh", "-ec", script, root, work, *kubelet, rig.Bin("pause"), *plane+"/bin/kube-scheduler")
	cmd.Dir = rig.Source(".")
	cmd.Env = append(os.Environ(), "IMAGE="+imageName)
	rig.Printed(t, cmd)
	return filepath.Join(work, "files.tar")
}

// tryInGuest runs a script as the guest's root.
func tryInGuest(script string) (output string, succeeded bool) {
	shell, err := net.Dial("tcp", guestAddress+":2222")
	if err != nil {
		return err.Error(), false
	}
	defer shell.Close()
	_ = shell.SetDeadline(time.Now().Add(5 * time.Minute))
	fmt.Fprintf(shell, "(set -e; %s\n) </dev/null; echo \"exit $?\"; exit\n", script)
	said, _ := io.ReadAll(shell)
	return strings.CutSuffix(string(said), "exit 0\n")
}

func inGuest(t *testing.T, script string) string {
	t.Helper()
	output, succeeded := tryInGuest(script)
	if !succeeded {
		t.Fatalf("%s:\n%s", script, output)
	}
	return output
}

// pollFor calls read until its output has the given text, and returns that output.
// It polls slowly, to leave the CPUs to the guest.
func pollFor(t *testing.T, text string, read func() string) (output string) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Second) {
		output = read()
		if strings.Contains(output, text) {
			return output
		}
	}
	t.Fatalf("gave up waiting for %q in:\n%s", text, output)
	return ""
}

func awaitInGuest(t *testing.T, text, script string) string {
	t.Helper()
	return pollFor(t, text, func() string {
		output, _ := tryInGuest(script)
		return output
	})
}

// await returns once kubectl says some text.
func (n *node) await(t *testing.T, text string, args ...string) string {
	t.Helper()
	return pollFor(t, text, func() string {
		output, _ := n.Command(rig.Admin, "kubectl", args...).CombinedOutput()
		return string(output)
	})
}

// addPod adds a pod for the named scheduler. resource is the pod's limit, such as tooMuchCPU.
func (n *node) addPod(t *testing.T, name, scheduler, resource string) {
	t.Helper()
	const format = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": {"schedulerName": %q,
		"tolerations": [{"operator": "Exists"}],
		"containers": [{"name": "work", "image": "localhost/pause:test", "resources": {"limits": {%s}}}]}}`
	n.Apply(t, fmt.Sprintf(format, name, scheduler, resource))
}

// Resources for addPod. A pod that asks for a licence makes the scheduler call its extender.
const (
	tooMuchCPU = `"cpu": "64"`
	licence    = `"example.com/licence": "1"`
)
