package target

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Quota is the CPU limit of a cgroup, and what the kernel has counted of it so far.
type Quota struct {
	// Top and Group lead to the cgroup's folder: the first is a root directory, and the second a path in that.
	Top, Group string
	Cores      float64
	// Periods counts those in which the cgroup wanted a CPU.
	Periods, ThrottledPeriods uint64
	Throttled                 time.Duration
}

const cgroupMount = "sys/fs/cgroup"

// Quota returns the lowest limit of the process's cgroup and those above it. It fails if there
// is none, or if neither this process nor that one has the cgroup mounted.
func (p *Process) Quota() (Quota, bool) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", p.PID))
	controller, group := cpuCgroup(string(text))
	if group == "" {
		return Quota{}, false
	}
	mount := path.Join(cgroupMount, controller)
	// A cgroup that lies outside this process's namespace has a path that begins with "/..".
	if !strings.HasPrefix(group, "/..") {
		if q, found := p.quotaIn("/", mount, group); found {
			return q, true
		}
	}
	// A container has its own cgroup mounted at the top.
	return p.quotaIn(fmt.Sprintf("/proc/%d/root", p.PID), mount, "/")
}

// Throttled returns the time for which a quota has held the process back so far, summed over the
// CPUs. It is 0 if there is no quota. It is quicker than Quota, and may go by a cgroup of two seconds ago.
func (p *Process) Throttled() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now := time.Now(); now.After(p.nextQuota) {
		p.quota, _ = p.Quota()
		p.nextQuota = now.Add(2 * time.Second)
	}
	if p.quota.Cores == 0 {
		return 0
	}
	root, err := os.OpenRoot(p.quota.Top)
	if err != nil {
		return 0
	}
	defer root.Close()
	p.quota.readStat(readCgroupFile(root, path.Join(p.quota.Group, "cpu.stat")))
	return p.quota.Throttled
}

// cpuCgroup finds the cgroup that has the CPU controller in the text of /proc/PID/cgroup.
// The controller's name is its folder in version 1, and empty in version 2.
func cpuCgroup(text string) (controller, group string) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), "cpu"):
			return "cpu", fields[2]
		case fields[1] == "":
			group = fields[2]
		}
	}
	return "", group
}

func (p *Process) quotaIn(top, mount, group string) (lowest Quota, found bool) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return Quota{}, false
	}
	defer root.Close()
	read := func(group, name string) string { return readCgroupFile(root, path.Join(mount, group, name)) }
	if !slices.Contains(strings.Fields(read(group, "cgroup.procs")), strconv.Itoa(p.PID)) {
		return Quota{}, false
	}
	for ; ; group = path.Dir(group) {
		limit := read(group, "cpu.max") + read(group, "cpu.cfs_quota_us") + read(group, "cpu.cfs_period_us")
		q, hasLimit := parseQuota(limit, read(group, "cpu.stat"))
		if hasLimit && (!found || q.Cores < lowest.Cores) {
			lowest, found = q, true
			lowest.Top, lowest.Group = top, path.Join(mount, group)
		}
		if path.Dir(group) == group {
			return lowest, found
		}
	}
}

// readCgroupFile returns "" for anything but a file of a cgroup. The scheduler may have put
// something else in its place, so that is not even opened for reading.
func readCgroupFile(root *os.Root, name string) string {
	const mostBytes = 1 << 20
	place, err := root.OpenFile(name, unix.O_PATH, 0)
	if err != nil {
		return ""
	}
	defer place.Close()
	var fs unix.Statfs_t
	err = unix.Fstatfs(int(place.Fd()), &fs)
	isCgroup := fs.Type == unix.CGROUP_SUPER_MAGIC || fs.Type == unix.CGROUP2_SUPER_MAGIC
	if err != nil || !isCgroup {
		return ""
	}
	file, err := os.Open(fmt.Sprintf("/proc/self/fd/%d", place.Fd()))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, mostBytes))
	return string(text)
}

// parseQuota takes a quota and its period, and the text of cpu.stat in either version. No limit is "max" or -1.
func parseQuota(limit, stat string) (q Quota, ok bool) {
	var quota, period float64
	if _, err := fmt.Sscan(limit, &quota, &period); err != nil || quota <= 0 || period <= 0 {
		return Quota{}, false
	}
	q.Cores = quota / period
	q.readStat(stat)
	return q, true
}

func (q *Quota) readStat(stat string) {
	for line := range strings.Lines(stat) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, _ := strconv.ParseUint(value, 10, 63)
		switch key {
		case "nr_periods":
			q.Periods = n
		case "nr_throttled":
			q.ThrottledPeriods = n
		case "throttled_usec":
			q.Throttled = time.Duration(n) * time.Microsecond
		case "throttled_time":
			q.Throttled = time.Duration(n)
		}
	}
}
