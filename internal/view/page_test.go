package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sim "github.com/schedprobe/schedprobe/internal/analyze/analyzetest"
	"github.com/schedprobe/schedprobe/internal/cycle"
)

func TestPageKeepsEveryTotalOfALargeCycle(t *testing.T) {
	steps := []*cycle.Span{sim.Step("pod", "filter", "", 5*ms)}
	for i := range 1000 {
		score := sim.Step("plugin", "preFilter", "Score", 10*us)
		score.Info = fmt.Sprint("chose node-", i)
		steps = append(steps, score)
	}
	var page Page
	sim.Play(page.Attachment(), pods(1, func(int) sim.Turn { return sim.PodTurn("web-0", "", us, steps...) }))
	var html strings.Builder
	if err := page.Write(&html); err != nil {
		t.Fatal(err)
	}
	const row = `<time>10.0 ms</time><span>[plugin]preFilter ×1,000 <b>Score</b>`
	if !strings.Contains(html.String(), row) {
		t.Errorf("the page has no row %s", row)
	}
	if strings.Contains(html.String(), "incomplete") {
		t.Error("the page calls the cycle incomplete")
	}
}

func TestFoldedRowBearsTheLargestName(t *testing.T) {
	var apps []*cycle.Span
	for i := range 30 {
		apps = append(apps, sim.Try("app", fmt.Sprint("app-", i), "over quota", time.Duration(100+i)*us))
	}
	c := &cycle.Cycle{Root: sim.BatchTurn(apps...).Root, Complete: true}
	expectLines(t, Screen{}.cycle(c), "3.44 ms └─ [app]try ×30 app-29, … skip over quota")
}

func TestSpanThatIsTooShortToTimeHasOnlyALimit(t *testing.T) {
	root := sim.Step("plugin", "filter", "NodeName", 956)
	root.Overhead = 900
	expectLines(t, Screen{}.layOut(rowsOf(root)), "<956 ns [plugin]filter NodeName Success")
}
