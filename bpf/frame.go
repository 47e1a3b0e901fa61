package bpf

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxFrame is the largest stack frame that a program may have. From Linux 6.13
// a larger one is moved to a per-CPU stack, where uprobe programs, which can be
// preempted, overwrite each other's pointers.
const MaxFrame = 48

// Older verifiers list each frame, as in 24+8. Newer ones give the deepest chain
// of frames, which bounds each of them.
var stackDepths = regexp.MustCompile(`(?m)^stack depth (?:max )?([0-9]+(?:\+[0-9]+)*)`)

// CheckFrames reads the verifier's statistics, and fails unless they prove that
// every frame is within MaxFrame.
func CheckFrames(verifierLog string) error {
	m := stackDepths.FindStringSubmatch(verifierLog)
	if m == nil {
		return fmt.Errorf("the verifier did not say that its stack frame is within %d bytes", MaxFrame)
	}
	for depth := range strings.SplitSeq(m[1], "+") {
		if n, err := strconv.Atoi(depth); err != nil || n > MaxFrame {
			const text = "it has a stack frame of %s bytes, and more than %d can crash the kernel"
			return fmt.Errorf(text, depth, MaxFrame)
		}
	}
	return nil
}
