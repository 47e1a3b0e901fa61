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

// WhyUnhurried asks a running scheduler about a name, and leaves it to probe how long to watch.
func WhyUnhurried(t T, s *Scheduler, name string, flags ...string) analyze.Answer {
	t.Helper()
	return answer(t, append([]string{name, "--pid", fmt.Sprint(s.Scheduler)}, flags...))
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

// Pending returns the pending requests by name. The flags choose the scheduler or the recording.
func Pending(t T, flags ...string) map[string]PendingRequest {
	t.Helper()
	all := map[string]PendingRequest{}
	for line := range strings.Lines(Output(t, append([]string{"pending", "--format", "json"}, flags...)...)) {
		var r PendingRequest
		Must(t, json.Unmarshal([]byte(line), &r))
		if _, isDuplicate := all[r.Name]; isDuplicate {
			t.Fatal(r.Name + " is listed twice")
		}
		all[r.Name] = r
	}
	return all
}

// A Finding is one entry of probe report --format findings.
type Finding struct {
	Kind          analyze.FindingKind
	Subject, Text string
}

// Is reports whether the finding is of the given kind, and its text has all the words.
func (f Finding) Is(kind analyze.FindingKind, words ...string) bool {
	return f.Kind == kind && containsAll(f.Text, words)
}

func containsAll(text string, words []string) bool {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

// Findings returns a recording's findings, and the load state of its first report.
func Findings(t T, path string) ([]Finding, analyze.LoadState) {
	t.Helper()
	var report struct {
		Reports  []struct{ State analyze.LoadState }
		Findings []Finding
	}
	Must(t, json.Unmarshal([]byte(Output(t, "report", path, "--format", "findings")), &report))
	return report.Findings, report.Reports[0].State
}

// ExpectFirstFinding fails unless a recording has the given state, and its first finding has the kind and the words.
func ExpectFirstFinding(t T, path string, state analyze.LoadState, kind analyze.FindingKind, words string) {
	t.Helper()
	found, gotState := Findings(t, path)
	if gotState != state || len(found) == 0 || !found[0].Is(kind, words) {
		t.Fatal(fmt.Sprintf("want the state %s, and first a finding of %s with %q:\n%s",
			state, kind, words, Output(t, "report", path)))
	}
}
