package rig

import (
	"fmt"
	"slices"
)

// A Runner implements T for programs that are not tests, such as the benchmark.
type Runner struct{ cleanups []func() }

// Helper implements T.
func (*Runner) Helper() {}

// Fatal implements T.
func (*Runner) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// Cleanup implements T.
func (t *Runner) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Try calls run and then its cleanups. It reports whether run succeeded, and prints the reason if it did not.
func Try(run func(*Runner)) (ok bool) {
	t := &Runner{}
	defer func() {
		for _, f := range slices.Backward(t.cleanups) {
			f()
		}
		if reason := recover(); reason != nil {
			fmt.Println("  FAILED:", reason)
		}
	}()
	run(t)
	return true
}
