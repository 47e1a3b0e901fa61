package rig

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/schedprobe/schedprobe/internal/analyze"
	"github.com/schedprobe/schedprobe/internal/cycle"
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

// A PendingRequest is one line of probe pending.
type PendingRequest struct {
	Name, Reason string
	Status       cycle.Status
	WaitedNs     time.Duration
	Attempts     *int
}

// Pending lists what waits, by name. The flags say in which scheduler or recording.
func Pending(t T, flags ...string) map[string]PendingRequest {
	t.Helper()
	all := map[string]PendingRequest{}
	for line := range strings.Lines(Output(t, append([]string{"pending", "--format", "json"}, flags...)...)) {
		var r PendingRequest
		Must(t, json.Unmarshal([]byte(line), &r))
		if _, doubled := all[r.Name]; doubled {
			t.Fatal(r.Name + " is listed twice")
		}
		all[r.Name] = r
	}
	return all
}

// ExpectFirstFinding fails unless a recording has a state, and its first finding a kind and some words.
func ExpectFirstFinding(t T, path string, state analyze.LoadState, kind analyze.FindingKind, words string) {
	t.Helper()
	var report struct {
		Reports  []struct{ State analyze.LoadState }
		Findings []struct {
			Kind analyze.FindingKind
			Text string
		}
	}
	Must(t, json.Unmarshal([]byte(Output(t, "report", path, "--format", "findings")), &report))
	found := report.Findings
	isFirst := len(found) > 0 && found[0].Kind == kind && strings.Contains(found[0].Text, words)
	if report.Reports[0].State != state || !isFirst {
		t.Fatal(fmt.Sprintf("want the state %s, and first a finding of %s with %q:\n%s",
			state, kind, words, Output(t, "report", path)))
	}
}
