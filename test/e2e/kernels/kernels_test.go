// Package kernels runs the end-to-end tests on other kernels, under QEMU. make
// test-kernels unpacks the kernels and passes the flags.
package kernels

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

var (
	guests   = flag.String("guests", "", "directories, named like linux-6.1-amd64, that each have a vmlinuz and a root")
	inside   = flag.String("inside", ".", "the tests to run there")
	thorough = flag.Bool("thorough-inside", false, "run them at their full length")
)

// needMulti are the tests of what a kernel without uprobe_multi cannot do: attach as a user who
// may not write to tracefs, and hold tens of thousands of probes.
const needMulti = "LeastPrivilege|MissingCapability|FileCapabilities|Thousands"

// needSpeed are the tests that need cycles which are short compared with the cost of a hit, as no
// emulated cycle is, and the tests whose loads are sized for a real machine.
const needSpeed = "ShortCycles|RestIsNot|CulpritIsNamed"

// needModules are the tests of overlayfs, which is a module that the guests lack.
const needModules = "CopiedUp"

// initScript is the guest's /init. It runs the tests and powers off.
const initScript = `#!/bin/busybox sh
/bin/busybox mkdir -p /box /proc /sys /dev /tmp
/bin/busybox --install -s /box; /box/ln -s busybox /bin/sh
export PATH=/usr/bin:/bin:/box SCHEDPROBE_BIN=/programs
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev; chmod 1777 /tmp; chmod 755 /
mount -t tracefs tracefs /sys/kernel/tracing
ip link set lo up
echo 2 >/proc/sys/kernel/perf_event_paranoid
uname -rm
cd %q && /programs/e2e.test -emulated -thorough=%t -test.timeout 0 -test.v -test.run %q -test.skip %q &&
	echo the guest has passed
poweroff -f
`

// The last three flags only make the guest faster.
const kernelFlags = " quiet panic=-1 mitigations=off init_on_alloc=0 rcupdate.rcu_expedited=1"

// machines has QEMU's command for each architecture. amd64 needs tsc=reliable: without the TSC,
// reading the time is a system call, during which no sample is taken.
var machines = map[string][]string{
	"amd64": {"qemu-system-x86_64", "-cpu", "max", "-append", "console=ttyS0 tsc=reliable" + kernelFlags},
	"arm64": {
		"qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72", "-append", "console=ttyAMA0" + kernelFlags,
	},
}

func TestInGuests(t *testing.T) {
	if *guests == "" {
		t.Skip("run make test-kernels")
	}
	for _, dir := range strings.Fields(*guests) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			arch := dir[strings.LastIndex(dir, "-")+1:]
			skip := needSpeed + "|" + needModules
			if strings.Contains(dir, "-6.1-") {
				skip += "|" + needMulti
			}
			ctx := t.Context()
			if deadline, ok := t.Deadline(); ok {
				var cancel context.CancelFunc
				ctx, cancel = context.WithDeadline(ctx, deadline.Add(-10*time.Second))
				defer cancel()
			}
			checkEmulator(t, machines[arch][0])
			args := append(machines[arch][1:], "-accel", "tcg", "-smp", "2", "-m", "3G", "-nic", "none",
				"-nographic", "-no-reboot", "-kernel", dir+"/vmlinuz", "-initrd", pack(t, dir, arch, skip))
			qemu := exec.CommandContext(ctx, machines[arch][0], args...)
			var console strings.Builder
			qemu.Stdout = io.MultiWriter(&console, t.Output())
			qemu.Stderr = qemu.Stdout
			err := qemu.Run()
			passed := strings.Contains(console.String(), "the guest has passed")
			ranTests := strings.Contains(console.String(), "--- PASS")
			if err != nil || !passed || !ranTests {
				t.Errorf("it has not passed: %v", err)
			}
		})
	}
}

// checkEmulator refuses a QEMU on which correct code fails. In 7.2, a SETcc whose store meets a page fault
// writes the wrong value, and a CPU can run a stale copy of code that the kernel has patched.
func checkEmulator(t *testing.T, program string) {
	out, err := exec.Command(program, "--version").Output()
	rig.Must(t, err)
	var major int
	_, err = fmt.Sscanf(string(out), "QEMU emulator version %d", &major)
	if err != nil || major < 10 {
		t.Fatalf("this needs QEMU 10 or later, which Debian 12 has in its backports; found %s", out)
	}
}

// pack returns an initramfs with the programs, and the tests' files where the tests expect them.
func pack(t *testing.T, guest, arch, skip string) string {
	root := t.TempDir()
	archive := filepath.Join(t.TempDir(), "initramfs")
	tests := rig.Source("test/e2e")
	rig.Must(t, rig.Compile(root+"/programs", rig.Suite, "GOARCH="+arch))
	rig.Must(t, os.WriteFile(root+"/init", fmt.Appendf(nil, initScript, tests, *thorough, *inside, skip), 0o755))
	cmd := exec.Command("sh", "-ec", `go test -c -tags guest -o "$0/programs/e2e.test" .
		cp -a "$1/root/." "$0"; cp -r --parents "$PWD/testdata" "$3" "$0"
		cd "$0"; find . | cpio --quiet --create --format newc --owner 0:0 >"$2"`,
		root, guest, archive, rig.Source("examples/batch"))
	cmd.Dir = tests
	cmd.Env = append(os.Environ(), "PWD="+tests, "CGO_ENABLED=0", "GOARCH="+arch)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return archive
}
