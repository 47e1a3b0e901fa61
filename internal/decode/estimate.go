package decode

import (
	"github.com/schedprobe/schedprobe/internal/profile"
)

// A walkModel says how many nodes a walk tries when its trials are not probed.
// It learns from the walks that were seen whole.
type walkModel struct {
	// coverage is the share of the nodes on offer that a fruitless walk tries.
	coverage float64
	// untilFit is how many nodes a walk tries that finds one.
	untilFit float64
}

func newWalkModel() walkModel { return walkModel{coverage: 1, untilFit: 1} }

// learningRate lets the model follow a change of load within some tens of walks.
const learningRate = 0.1

func learn(mean *float64, sample float64) { *mean += learningRate * (sample - *mean) }

// estimateWalk accounts for the trials of a walk that were not seen.
func (d *draft) estimateWalk(f *frame, v *verdict) {
	model, offered := &d.dec.walks, float64(max(f.offer.count-f.withheld, 0))
	fruitless := v.failed || v.exhausted
	if f.whole >= d.dec.needs.trials {
		switch {
		case f.hook.Walks != profile.WalkAll || offered == 0:
		case fruitless:
			learn(&model.coverage, float64(f.trials)/offered)
		default:
			learn(&model.untilFit, float64(f.trials))
		}
		return
	}
	trials := 1.0
	switch {
	case f.hook.Walks == profile.WalkOne:
	case fruitless:
		trials = offered * model.coverage
	default:
		trials = min(model.untilFit, offered)
	}
	unseen := max(trials-float64(f.trials), 0)
	d.unseenTrials += unseen
	if fitSeen := f.trials > f.rejections; !fruitless && !fitSeen {
		unseen = max(unseen-1, 0)
	}
	d.unseenRejections += unseen
}

// takeCounts makes up the trials that were seen in a call to the scheduler's own
// counts. Those are estimates too: parallel workers try a few more than are needed.
func (d *draft) takeCounts(f *frame, v *verdict, returned bool) {
	switch {
	case f.whole >= d.dec.needs.trials && returned:
	case !v.counted:
		d.uncounted = true
	default:
		d.unseenTrials += float64(max(v.fit+v.refused-(d.trials-f.before.trials), 0))
		d.unseenRejections += float64(max(v.refused-(d.rejections-f.before.rejections), 0))
	}
}
