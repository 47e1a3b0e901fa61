package agent

import "os"

// calmSysmon lets the kernel delay the Go runtime's monitor, which is the second
// thread of a process. After each of our polls it would wake a dozen times, 20 µs
// apart, and on a small host each wake takes a core from the scheduler. Without
// CAP_SYS_NICE this does nothing.
func calmSysmon() {
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer tasks.Close()
	if ids, _ := tasks.Readdirnames(2); len(ids) == 2 { // in order of creation
		_ = os.WriteFile("/proc/"+ids[1]+"/timerslack_ns", []byte("4000000"), 0)
	}
}
