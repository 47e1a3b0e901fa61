package screens

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/schedprobe/schedprobe/test/e2e/rig"
)

// A tab is a browser tab that shows a report's page.
type tab struct {
	*testing.T
	ctx     context.Context
	address string

	mu        sync.Mutex
	requested []string
}

func openPage(t *testing.T, recording string, more ...chromedp.ExecAllocatorOption) *tab {
	page := filepath.Join(t.TempDir(), "run.html")
	rig.Must(t, os.WriteFile(page, []byte(rig.Output(t, "report", recording, "--format", "html")), 0o600))
	return openAddress(t, "file://"+page, more...)
}

func openAddress(t *testing.T, address string, more ...chromedp.ExecAllocatorOption) *tab {
	b := &tab{T: t, address: address}
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	t.Cleanup(cancel)
	// The tests run as root, for whom there is no sandbox.
	options := append(more, chromedp.NoSandbox, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	noteRequest := func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.requested = append(b.requested, e.Request.URL)
		}
	}
	b.ctx, cancel = chromedp.NewContext(ctx,
		chromedp.WithAllocatorOptions(options...), chromedp.WithListener(noteRequest))
	t.Cleanup(cancel)
	b.do(chromedp.Navigate(address))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	rig.Must(b, chromedp.Do(b.ctx, steps...))
}

func (b *tab) text(expression string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	rig.Must(b, err)
	return text
}

// click moves the mouse to the first element that a selector finds, and clicks it.
func (b *tab) click(selector string) {
	b.Helper()
	const centre = `(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2].join(" ");
	})(document.querySelector(%q))`
	var x, y float64
	_, err := fmt.Sscan(b.text(fmt.Sprintf(centre, selector)), &x, &y)
	rig.Must(b, err)
	b.do(chromedp.MouseClickXY(x, y))
}

func (b *tab) await(condition string) {
	b.Helper()
	rig.Until(b, condition, func() bool { return b.text(condition) == "true" })
}

func (b *tab) expect(condition string) {
	b.Helper()
	if got := b.text(condition); got != "true" {
		b.Errorf("%s is %s", condition, got)
	}
}

// reopen loads the page again at a fragment, such as #cycle-0-7, as a link from another page would.
func (b *tab) reopen(hash string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.address+hash))
}

// awaitWaterfall waits until the only visible waterfall starts with the headline, and returns its text.
func (b *tab) awaitWaterfall(headline string) (text string) {
	b.Helper()
	const visible = `[...document.querySelectorAll(".waterfall")].filter(w => w.checkVisibility())`
	rig.Until(b, "the waterfall of "+headline, func() bool {
		text = b.text(visible + `.map(w => w.innerText.replace(/^Close\s*/, ""))`)
		isTheOnlyOne := strings.HasPrefix(text, headline) && strings.Count(text, "tracing cost") == 1
		return isTheOnlyOne && b.text(`document.activeElement.hasAttribute("aria-current")`) == "true"
	})
	return text
}

func TestPageByMouseAndKeyboard(t *testing.T) {
	b := openPage(t, schema1)
	text := b.text("document.body.innerText")
	for _, want := range []string{"Cycle 7 was stuck", "Time by application", "\tetl-7\t", "Time by plugin"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q:\n%s", want, text)
		}
	}
	if strings.Contains(text, "├") {
		t.Errorf("the page has a tree drawn as text:\n%s", text)
	}
	// The chart comes after the search field. The second Enter is on the point that is open.
	b.click("search input")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.awaitWaterfall("cycle 7 ")
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.ArrowRight))
	b.awaitWaterfall("cycle 12 ")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await(`document.querySelector(".waterfall:target") === null && document.activeElement.matches("svg a")`)
	b.click(`svg a[href="#cycle-1-1"] circle`)
	if text := b.awaitWaterfall("cycle 1 "); !strings.Contains(text, "[pod]extender http://127.0.0.1") {
		t.Errorf("the waterfall says:\n%s", text)
	}
	b.click(`td a[href="#cycle-0-7"]`)
	b.awaitWaterfall("cycle 7 ")
	b.mu.Lock()
	defer b.mu.Unlock()
	outside := slices.DeleteFunc(b.requested, func(url string) bool { return strings.HasPrefix(url, "data:") })
	if len(outside) != 1 {
		t.Errorf("it asked for %q", outside)
	}
}

func TestPageInTheDarkWithHostileNames(t *testing.T) {
	const hostile = `</script></td><img src=x onerror=alert(1)>`
	text, err := os.ReadFile(schema1)
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "run.jsonl")
	rig.Must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "etl-7", hostile)), 0o600))
	const background = "getComputedStyle(document.body).backgroundColor"
	light := openPage(t, path)
	dark := openPage(t, path, chromedp.Flag("blink-settings", "preferredColorScheme=0"))
	if light.text(background) != "rgb(255, 255, 255)" || dark.text(background) != "rgb(18, 22, 28)" {
		t.Errorf("its background is %s and %s", light.text(background), dark.text(background))
	}
	if dark.text("document.images.length") != "0" || !strings.Contains(dark.text("document.body.innerText"), hostile) {
		t.Error("a name is not shown as text")
	}
	dark.click("td a.name")
	dark.await(`document.querySelector(".answer").innerText.includes("onerror")`)
	dark.expect("document.images.length === 0")
}
