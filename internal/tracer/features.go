package tracer

import (
	"github.com/schedprobe/schedprobe/internal/plan"
	"github.com/schedprobe/schedprobe/internal/uprobe"
)

// Features are what this kernel and these privileges allow.
type Features struct {
	// Method is empty if the program could not be loaded.
	Method uprobe.Method
	// SlowDetach, unless it is nil, says why probes cannot be removed all at once.
	SlowDetach error
	Calibration
	// Unsampled, unless it is nil, says why the stacks of running threads cannot be taken.
	Unsampled error
}

// DetectFeatures loads the programs and probes this process, which is all that it touches.
func DetectFeatures(o Options) (f Features, err error) {
	t, err := Load(&plan.Plan{}, o)
	if err != nil {
		return f, err
	}
	defer t.Close()
	f.Method = t.method
	f.Unsampled = t.trySampler()
	if !t.QuickDetach() {
		f.SlowDetach = t.WhySlowDetach()
	}
	f.Calibration, err = t.Calibrate()
	return f, err
}

func (t *Tracer) trySampler() error {
	s, err := t.LoadSampler()
	if err != nil {
		return err
	}
	defer s.Close()
	return s.ClockErr
}
