package bpf

import "golang.org/x/sys/unix"

// Now reads the clock of the records.
func Now() Ktime {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // it fails only for a bad clock or pointer
	return Ktime(ts.Nano())
}
