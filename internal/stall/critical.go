package stall

import (
	"slices"
	"strings"

	"github.com/schedprobe/schedprobe/internal/gobin"
	"github.com/schedprobe/schedprobe/internal/insn"
)

// A criticalSection is what a function's code says of one of its calls: whether a lock is held during it.
type criticalSection struct {
	// holds is set if the call comes after a lock, and not after the last unlock. A deferred
	// unlock is no direct call, and so is not seen. forReading is set if one such lock is an RLock.
	holds, forReading bool
	// globals are the addresses in the file of the data that the function uses, if it holds a lock.
	globals []insn.Addr
}

// Where the quick path of a lock has been inlined, its slow path is still a call.
var (
	readLockSuffixes = []string{".RLock", "sync.runtime_SemacquireRWMutexR"}
	lockSuffixes     = append([]string{".Lock", ".lockSlow"}, readLockSuffixes...)
	unlockSuffixes   = []string{".Unlock", ".RUnlock", ".unlockSlow", ".rUnlockSlow"}
)

func hasSuffixIn(function string, suffixes []string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(function, suffix) })
}

// sectionOf goes by the order of the lines, since the compiler moves slow paths to a function's end.
func (s *Sampler) sectionOf(call insn.Addr) (found criticalSection) {
	fn := s.FuncOf(call)
	project := owner(fn.Name)
	inGoItself := project == "runtime" || project == "sync" || project == "internal"
	if isLockMethod(fn.Name) || inGoItself {
		return criticalSection{}
	}
	code, err := s.File.Code(fn)
	if err != nil {
		return criticalSection{}
	}
	here := s.linesOf(fn, call)
	var lastLock, lastUnlock []int
	unlocksLater := false
	for _, inst := range code.Insts {
		if inst.Flow != insn.Call {
			continue
		}
		callee, _ := s.File.FuncAt(inst.Target)
		isLock, isUnlock := hasSuffixIn(callee.Name, lockSuffixes), hasSuffixIn(callee.Name, unlockSuffixes)
		if !isLock && !isUnlock {
			continue
		}
		lines := s.linesOf(fn, inst.Addr)
		switch order := slices.Compare(lines, here); {
		case order > 0:
			unlocksLater = unlocksLater || isUnlock
		case order < 0 && isUnlock:
			lastUnlock = later(lastUnlock, lines)
		case order < 0:
			lastLock = later(lastLock, lines)
			found.forReading = found.forReading || hasSuffixIn(callee.Name, readLockSuffixes)
		}
	}
	// An unlock before the call may be that of an early return.
	found.holds = lastLock != nil && (unlocksLater || slices.Compare(lastLock, lastUnlock) > 0)
	if !found.holds {
		return criticalSection{}
	}
	found.globals = code.DataRefs()
	return found
}

// linesOf returns the line of an instruction in a function, and then in each call that was inlined there.
func (s *Sampler) linesOf(fn gobin.Func, at insn.Addr) (lines []int) {
	positions, _ := s.File.Source(fn, at) // Without them, it has no lines.
	for _, p := range slices.Backward(positions) {
		lines = append(lines, p.Line)
	}
	return lines
}

func later(a, b []int) []int {
	if slices.Compare(a, b) > 0 {
		return a
	}
	return b
}
