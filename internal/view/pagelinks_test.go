package view

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
)

func findingsOnPage(t *testing.T, run sim.Run) string {
	t.Helper()
	var page Page
	sim.Play(page.Attachment(), run)
	var text strings.Builder
	if err := page.Write(&text); err != nil {
		t.Fatal(err)
	}
	_, findings, _ := strings.Cut(text.String(), "<h2>Findings</h2>")
	findings, _, _ = strings.Cut(findings, "</section>")
	return findings
}

func TestEveryNameAndCycleOfAFindingIsALink(t *testing.T) {
	var got []string
	link := regexp.MustCompile(`href="([^"]*)">([^<]*)</a>`)
	for _, found := range link.FindAllStringSubmatch(findingsOnPage(t, oneLargeApplication()), -1) {
		got = append(got, found[2]+" "+found[1])
	}
	want := []string{"etl-7 #name-0=etl-7", "cycle 0 #cycle-0-0", "etl-7-1 #name-0=etl-7-1", "etl-7 #name-0=etl-7"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAdviceOnThePageNamesNoFlag(t *testing.T) {
	for _, run := range []sim.Run{pausedRoot(), oneLargeApplication(), plugins()} {
		findings := findingsOnPage(t, run)
		if !strings.Contains(findings, "Try:") || strings.Contains(findings, "--") {
			t.Errorf("the findings are:\n%s", findings)
		}
	}
}
