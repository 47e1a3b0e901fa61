package attach

import (
	"fmt"

	"github.com/schedprobe/schedprobe/internal/cycle"
	"github.com/schedprobe/schedprobe/internal/diag"
	"github.com/schedprobe/schedprobe/internal/view"
	"github.com/schedprobe/schedprobe/internal/view/words"
)

// SlowDetach says what is lost where probes cannot be removed all at once.
const SlowDetach = "removing probes is slow on this host, so names are read only while cycles are slow, " +
	"and probe cannot show why nodes refuse a request or which goroutine ends a wait"

// notices tells the user what is traced, and of overdue bindings. It is an output because the header comes
// once the probes are armed, so whoever waits for the notice misses no cycle after it.
type notices struct {
	cycle.Discard
	attachment *Attachment
}

func (n notices) Header(h *cycle.Header) error {
	a := n.attachment
	notify := a.config.Notify
	for _, warning := range h.Warnings {
		notify(diag.Notice{Warning: true, Text: warning})
	}
	if a.samplerErr != nil {
		notify(diag.Warning(fmt.Errorf("slow cycles will have no causes or stacks: %w", a.samplerErr)))
	} else if err := a.samplerProbes.ClockErr; err != nil {
		notify(diag.Warning(fmt.Errorf("slow cycles will show where they wait, but not which code they run: %w", err)))
	}
	if !a.tracer.QuickDetach() && !a.config.Budget.Off && h.Detail > cycle.TierCycle {
		why := a.tracer.WhySlowDetach()
		notify(diag.Notice{Text: SlowDetach + ": " + why.Error(), Fix: diag.FixOf(why)})
	}
	notify(diag.Notice{Text: fmt.Sprintf("tracing pid %d (%s) as %s, budget %s; keeping %s",
		h.Process.PID, h.Process.Name, h.Profile, h.Budget, words.Keep(&h.Keep))})
	return nil
}

func (n notices) Overdue(b *cycle.OpenBindings) error {
	if c := &n.attachment.config; c.NotifyStuck {
		c.Notify(diag.Notice{Warning: true, Text: view.OpenBindings(b)})
	}
	return nil
}
