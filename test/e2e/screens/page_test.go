package screens

import (
	"context"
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

// A tab has the page of a recording.
type tab struct {
	*testing.T
	ctx context.Context

	mu        sync.Mutex
	requested []string
}

func openPage(t *testing.T, recording string, more ...chromedp.ExecAllocatorOption) *tab {
	page, b := filepath.Join(t.TempDir(), "run.html"), &tab{T: t}
	rig.Must(t, os.WriteFile(page, []byte(rig.Output(t, "report", recording, "--format", "html")), 0o600))
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	t.Cleanup(cancel)
	// The tests run as root, for whom there is no sandbox.
	options := append(more, chromedp.NoSandbox, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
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
	b.do(chromedp.Navigate("file://" + page))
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

// awaitWaterfall wants one to be shown, and returns its text.
func (b *tab) awaitWaterfall(headline string) (text string) {
	b.Helper()
	const visible = `[...document.querySelectorAll(".waterfall")].filter(w => w.checkVisibility())`
	rig.Until(b, "the waterfall of "+headline, func() bool {
		text = b.text(visible + `.map(w => w.innerText)`)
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
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.awaitWaterfall("cycle 7 ")
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	b.awaitWaterfall("cycle 12 ")
	b.do(chromedp.Click(`svg a[href="#cycle-1-1"] circle`))
	if text := b.awaitWaterfall("cycle 1 "); !strings.Contains(text, "[pod]extender http://127.0.0.1") {
		t.Errorf("the waterfall says:\n%s", text)
	}
	b.do(chromedp.Click(`td a[href="#cycle-0-7"]`))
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
	light, dark := openPage(t, path), openPage(t, path, chromedp.Flag("blink-settings", "preferredColorScheme=0"))
	if light.text(background) != "rgb(255, 255, 255)" || dark.text(background) != "rgb(18, 22, 28)" {
		t.Errorf("its background is %s and %s", light.text(background), dark.text(background))
	}
	if dark.text("document.images.length") != "0" || !strings.Contains(dark.text("document.body.innerText"), hostile) {
		t.Error("a name is not shown as text")
	}
}
