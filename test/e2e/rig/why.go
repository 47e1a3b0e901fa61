package rig

import (
	"encoding/json"
	"fmt"
	"slices"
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

// A Finding is one of a report's.
type Finding struct {
	Kind          analyze.FindingKind
	Subject, Text string
}

// Is reports whether it has a kind, and all of some words.
func (f Finding) Is(kind analyze.FindingKind, words ...string) bool {
	return f.Kind == kind && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(f.Text, w) })
}

// Findings returns those of a recording, and its state.
func Findings(t T, path string) ([]Finding, analyze.LoadState) {
	t.Helper()
	var report struct {
		Reports  []struct{ State analyze.LoadState }
		Findings []Finding
	}
	Must(t, json.Unmarshal([]byte(Output(t, "report", path, "--format", "findings")), &report))
	return report.Findings, report.Reports[0].State
}

// ExpectFirstFinding fails unless a recording has a state, and its first finding a kind and some words.
func ExpectFirstFinding(t T, path string, state analyze.LoadState, kind analyze.FindingKind, words string) {
	t.Helper()
	if found, shown := Findings(t, path); shown != state || len(found) == 0 || !found[0].Is(kind, words) {
		t.Fatal(fmt.Sprintf("want the state %s, and first a finding of %s with %q:\n%s",
			state, kind, words, Output(t, "report", path)))
	}
}
