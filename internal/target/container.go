package target

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	// Runtimes name a container's cgroup after its id, and the kubelet a pod's after its
	// uid, with underscores under systemd. A static pod's uid is a hash.
	// If the node is itself a container, its id comes first.
	containerID = regexp.MustCompile(`(?m)^.*[/:-]([0-9a-f]{64})(?:\.scope)?(?:/.*)?$`)
	podUID      = regexp.MustCompile(`[/-]pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})[./]`)
)

// Container returns the id of the process's container and the uid of its pod, each
// empty if it has none.
func (p *Process) Container() (id, pod string) { return containerOf(p.PID) }

// IsIn reports whether a process is in a container whose id has one of the given prefixes.
// With no prefixes, it reports true.
func IsIn(pid int, containers []string) bool {
	if len(containers) == 0 {
		return true
	}
	id, _ := containerOf(pid)
	return slices.ContainsFunc(containers, func(start string) bool { return strings.HasPrefix(id, start) })
}

func containerOf(pid int) (id, pod string) {
	cgroups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	return containerIn(string(cgroups))
}

func containerIn(cgroups string) (id, pod string) {
	if found := containerID.FindStringSubmatch(cgroups); found != nil {
		id = found[1]
	}
	if found := podUID.FindStringSubmatch(cgroups); found != nil {
		pod = strings.ReplaceAll(found[1], "_", "-")
	}
	return id, pod
}
