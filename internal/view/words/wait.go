package words

import (
	"cmp"
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/cycle"
)

var statuses = map[cycle.Status]string{
	cycle.StatusBackingOff: "backing off",
	cycle.StatusBindFailed: "failed to bind",
	"":                     "in an unknown stage",
}

// Status says where a request is, such as "backing off".
func Status(s cycle.Status) string { return cmp.Or(statuses[s], string(s)) }

var stages = map[cycle.Stage]string{
	cycle.StageBackingOff: "backing off",
	cycle.StagePermit:     "waiting on a permit",
	cycle.StageUnseen:     "not seen",
}

// Stage names a step of a timeline.
func Stage(s cycle.Stage) string { return cmp.Or(stages[s], string(s)) }

var bindingCauses = map[cycle.BindingCause]string{
	cycle.RateLimit: "the client's rate limit",
	cycle.Permit:    "a permit",
	cycle.Volume:    "a volume",
	cycle.Device:    "a device",
	cycle.APIServer: "the API server",
}

// BindingCause says what a binding waits for, such as "the API server".
func BindingCause(c cycle.BindingCause) string {
	return cmp.Or(bindingCauses[c], "something that the profile does not name")
}

// Age writes the length of a wait. From two minutes on, it has the two largest units.
func Age(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return Duration(d)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
	}
}
