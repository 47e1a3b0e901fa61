package e2e

import (
	"testing"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

func TestHoldersOfAStuckCycleAreFound(t *testing.T) {
	for _, c := range rig.FixtureCulprits {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			rig.Must(t, c.Try(t, "stalls"))
		})
	}
}

func TestCulpritIsNamedAndNotTheBystander(t *testing.T) {
	for _, c := range rig.YuniKornCulprits {
		t.Run(c.Name, func(t *testing.T) {
			defer rig.Prioritize(t)()
			rig.Must(t, c.Try(t, "yunikorn-stripped"))
		})
	}
}
