package rig

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
)

// Why asks a running scheduler about a name.
func Why(t T, s *Scheduler, name string, watch time.Duration, flags ...string) analyze.Answer {
	t.Helper()
	return answer(t, append([]string{name, "--pid", fmt.Sprint(s.Scheduler), "--duration", watch.String()}, flags...))
}

// WhyFrom asks a recording about a name.
func WhyFrom(t T, path, name string) analyze.Answer {
	t.Helper()
	return answer(t, []string{name, "--from", path})
}

func answer(t T, args []string) (a analyze.Answer) {
	t.Helper()
	Must(t, json.Unmarshal([]byte(Output(t, append([]string{"why", "--format", "json"}, args...)...)), &a))
	return a
}
