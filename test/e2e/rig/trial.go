package rig

import (
	"fmt"
	"slices"
)

// A Trial is to a command what testing.T is to a test.
type Trial struct{ cleanups []func() }

// Helper implements T.
func (*Trial) Helper() {}

// Fatal implements T.
func (*Trial) Fatal(args ...any) { panic(fmt.Sprint(args...)) }

// Cleanup implements T.
func (t *Trial) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Try reports whether a function came to its end, and prints why not.
func Try(run func(*Trial)) (ok bool) {
	t := &Trial{}
	defer func() {
		for _, f := range slices.Backward(t.cleanups) {
			f()
		}
		if why := recover(); why != nil {
			fmt.Println("  FAILED:", why)
		}
	}()
	run(t)
	return true
}
