package screens

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// record traces the example for two seconds, and keeps every cycle.
func record(t *testing.T, load ...string) (path string) {
	s := rig.YuniKorn(t, load...)
	s.Do("resume")
	defer s.Kill()
	path = filepath.Join(t.TempDir(), "run.jsonl")
	rig.Output(t, "trace", "--pid", fmt.Sprint(s.PID()), "--all", "--budget", "off", "--detail", "object",
		"--duration", "2s", "--format", "none", "--write", path)
	return path
}

func (b *tab) lookUp(name string) (answer string) {
	b.Helper()
	b.text(`document.querySelector("search input").value = ""`)
	b.click("search input")
	b.do(chromedp.KeyEvent(name))
	return b.text(`document.querySelector(".answer").innerText + document.querySelector(".matches").innerText`)
}

func TestPageFindsAnyRequest(t *testing.T) {
	path := record(t, "--load", "quota", "--queues", "1", "--apps", "300")
	b := openPage(t, path)
	pending := strings.Split(strings.TrimSpace(rig.Output(t, "pending", "--from", path, "--format", "json")), "\n")
	if len(pending) < 300 {
		t.Fatalf("only %d are pending", len(pending))
	}
	request := strings.Split(pending[len(pending)/2], `"`)[3]
	for _, name := range []string{request, "app-150"} {
		got := b.lookUp(name)
		want := rig.Output(t, "why", name, "--from", path)
		firstLine, _, _ := strings.Cut(want, "\n")
		if !strings.HasPrefix(got, firstLine) {
			t.Errorf("the page says:\n%s\nand why says:\n%s", got, want)
		}
	}
	if got := b.lookUp("nobody"); !strings.Contains(got, "no such name") {
		t.Error(got)
	}

	const table = `document.querySelector(".more").previousElementSibling`
	const shown = `[...` + table + `.tBodies[0].rows].filter(r => r.checkVisibility())`
	b.expect(shown + ".length === 8")
	b.click(".more")
	b.expect(shown + ".length >= 300")
	b.text(`[...` + table + `.querySelectorAll("th button")].find(h => h.textContent === "name").click()`)
	b.expect(shown + `[0].querySelector(".name").textContent.startsWith("app-0")`)
	b.text(table + `.querySelector("th button").click()`)
	b.expect(shown + `.map(r => parseFloat(r.dataset.values)).every((v, i, all) => i === 0 || v <= all[i - 1])`)
}

func TestLinksToCycles(t *testing.T) {
	b := openPage(t, schema1)
	b.reopen("#cycle-0-7")
	b.awaitWaterfall("cycle 7 ")
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	b.awaitWaterfall("cycle 12 ")
	b.reopen("#cycle-0-9")
	b.await(`document.body.innerText.includes("Cycle 9 is not on this page")`)
	b.click(`.findings a[href="#stuck-0"]`)
	b.await(`document.body.innerText.includes("cycle 7 is stuck")`)
	b.click(`.findings a[href="#cycle-0-7"]`)
	b.awaitWaterfall("cycle 7 ")
}

func TestPageExplainsItself(t *testing.T) {
	b := openPage(t, schema1)
	b.expect(`document.title.startsWith("yunikorn on host, 2026-12-26")`)
	b.expect(`document.body.firstElementChild.innerText.includes("kube-scheduler on host")`)
	b.reopen("#cycle-0-7")
	for _, word := range []string{"logarithmic", "×10", "∥", "a slow cycle"} {
		b.expect(fmt.Sprintf("document.body.innerText.includes(%q)", word))
	}
	b.expect(`[...document.querySelectorAll("section")].every(s => !/ --[a-z]|refused refused/.test(s.textContent))`)
}

func TestWaterfallOnNarrowScreens(t *testing.T) {
	b := openPage(t, schema1)
	for _, width := range []int64{390, 640, 800, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.reopen("#cycle-0-12")
		b.awaitWaterfall("cycle 12 ")
		boxes := func(selector string) string {
			return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect())", selector)
		}
		b.expect(fmt.Sprintf("document.documentElement.scrollWidth <= %d", width))
		b.expect(boxes(":target li > *") + fmt.Sprintf(".every(box => box.right <= %d)", width))
		b.expect(boxes(":target li i") + ".every(bar => bar.width > 150)")
		b.expect(boxes(":target li") + ".every(row => row.height < 130)")
		b.expect(boxes("svg text:not(.time)") + ".every(label => label.height >= 11 && label.left >= 0)")
	}
}

// evenCycles writes a recording that has the example's header, and then some cycles 8 ms apart that are all alike.
func evenCycles(t *testing.T, cycles int) (path string) {
	text, err := os.ReadFile(schema1)
	rig.Must(t, err)
	header, _, _ := strings.Cut(string(text), "\n")
	var parsed struct {
		Target string
		Start  time.Time
	}
	rig.Must(t, json.Unmarshal([]byte(header), &parsed))
	const line = `{"type":"cycle","target":%q,"number":%d,"start":%q,"durationNs":1000000,"complete":true,` +
		`"root":{"level":"root","count":1,"durationNs":1000000}}` + "\n"
	lines := []byte(header + "\n")
	for n := range cycles {
		start := parsed.Start.Add(time.Duration(n) * 8 * time.Millisecond)
		lines = fmt.Appendf(lines, line, parsed.Target, n, start.Format(time.RFC3339Nano))
	}
	path = filepath.Join(t.TempDir(), "run.jsonl")
	rig.Must(t, os.WriteFile(path, lines, 0o600))
	return path
}

func TestOverlappingPointsOfAFullChart(t *testing.T) {
	b := openPage(t, evenCycles(t, 400))
	b.expect(`document.querySelectorAll("circle").length === 400`)
	// The points are 3 px apart, so the next point covers the centre of each.
	b.click(`a[href="#cycle-0-200"] circle`)
	b.awaitWaterfall("cycle 200 ")
	b.click(`.neighbours a[href="#cycle-0-201"]`)
	b.awaitWaterfall("cycle 201 ")
}

func TestPageOfARecordingWithNoCycle(t *testing.T) {
	b := openPage(t, evenCycles(t, 0))
	b.expect(`document.body.innerText.includes("0 kept cycles")`)
	b.reopen("#cycle-0-1")
	b.await(`document.body.innerText.includes("Cycle 1 is not on this page")`)
}

func TestPageAsTheAgentServesIt(t *testing.T) {
	s := rig.YuniKorn(t, "--load", "mixed")
	s.Do("resume")
	a := rig.StartAgent(t, rig.AgentCommand("--pid", fmt.Sprint(s.PID()), "--all"))
	rig.Until(t, "a cycle, and what is pending", func() bool {
		page := a.Get("/")
		return strings.Contains(page, "Each pending") && strings.Contains(page, "<circle")
	})
	b := openAddress(t, "http://"+a.Address+"/")
	if got := b.lookUp("etl-7"); !strings.Contains(got, "pending at") {
		t.Error(got)
	}
	b.click("circle")
	b.awaitWaterfall("cycle ")
}
