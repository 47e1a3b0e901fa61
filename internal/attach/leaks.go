package attach

import (
	"fmt"

	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// clearLeaks removes the breakpoints that the kernel has left in the scheduler, as it may if a
// guardian is killed in the middle of a system call. Those of a live tracer stay.
func (a *Attachment) clearLeaks() {
	if a.openMemory() != nil {
		return // The notice about missing stacks reports this error.
	}
	process := a.scheduler.process
	before, err := process.Breakpoints(a.memory, a.entry)
	if err != nil || len(before) == 0 {
		return
	}
	if err := a.tracer.ClearLeaks(before); err != nil {
		a.config.Notify(diag.Warning(fmt.Errorf("clear the breakpoints that another tracer may have left: %w", err)))
		return
	}
	after, err := process.Breakpoints(a.memory, a.entry)
	// Another tracer's windows come and go, so only a scheduler with none left has surely been cleared.
	if err == nil && len(after) == 0 {
		text := "removed " + words.Plural(len(before), "breakpoint") + " that a killed tracer had left in the scheduler"
		a.config.Notify(diag.Notice{Text: text})
	}
}
