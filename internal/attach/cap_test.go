package attach

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestCapAbortsWorkThatGoesOn(t *testing.T) {
	for want, c := range map[string]Cap{
		"1 MiB of memory": {Bytes: 1 << 20, CPU: time.Hour},
		"1µs of CPU time": {Bytes: 1 << 40, CPU: time.Microsecond},
	} {
		aborted := make(chan error, 1)
		c.Enforce(func(err error) { aborted <- err }, func() {
			if err := <-aborted; !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		})
	}
}

func TestCapLeavesSmallWorkAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		PlanningCap.Enforce(func(err error) { t.Error(err) }, func() { time.Sleep(time.Second) })
	})
}
