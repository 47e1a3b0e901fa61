package rig

import (
	"flag"
	"sync"
	"time"

	"github.com/schedprobe/schedprobe/internal/uprobe"
)

var (
	thorough = flag.Bool("thorough", false, "repeat and wait as long as the docs say")
	emulated = flag.Bool("emulated", false, "this machine is emulated, and some thirty times slower")
)

// Effort returns how often a test repeats: full under -thorough, half of quick under emulation, and else quick.
func Effort(quick, full int) int {
	switch {
	case *thorough:
		return full
	case *emulated:
		return (quick + 1) / 2
	default:
		return quick
	}
}

// Paced stretches a time in which something must happen, if the machine is emulated.
func Paced(d time.Duration) time.Duration {
	if *emulated {
		return 5 * d
	}
	return d
}

// PacedBudget returns a --budget flag that allows as many hits under emulation as the default budget
// allows on a real machine. On a real machine it returns the empty string.
func PacedBudget() string {
	if *emulated {
		return "--budget=75%"
	}
	return ""
}

// Emulated reports whether the tests run on an emulated machine.
func Emulated() bool { return *emulated }

// waitLimit is far longer than anything should take, even on a busy machine.
func waitLimit() time.Duration { return time.Minute + Paced(30*time.Second) }

// Method is how probe attaches on this kernel.
var Method = sync.OnceValue(func() uprobe.Method {
	method, _ := uprobe.Detect() // If this fails, the tests that attach report why.
	return method
})

// Multi reports whether this kernel has uprobe_multi.
func Multi() bool { return Method() == uprobe.Multi }
