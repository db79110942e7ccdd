//go:build external

package playground_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"
)

var screenshots = flag.String("screenshots", "", "a folder to save screenshots in")

// chromium is the one browser. Each test has a tab, and by its port an origin, of its own.
var chromium context.Context

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		log.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	defer release()
	var quit context.CancelFunc
	chromium, quit = chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(chromium); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// tab is a page in the browser. Its methods wait for what they need, and end the test if it does not come.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open loads a page. The test fails if the page throws, breaks its content
// security policy, or asks anything of another origin.
func open(t *testing.T, origin, path string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(chromium)
	var mu sync.Mutex
	var faults []string
	must(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, "exception: "+event.ExceptionDetails.Exception.Description)
		case *network.EventRequestWillBeSent:
			if url := event.Request.URL; !strings.HasPrefix(url, origin+"/") && !strings.HasPrefix(url, "data:") {
				faults = append(faults, "request for "+url)
			}
		case *page.EventJavascriptDialogOpening:
			go chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true}) //nolint:errcheck // The test's next step shows a failure.
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		if len(faults) > 0 {
			t.Errorf("the page misbehaved:\n%s", strings.Join(faults, "\n"))
		}
	})

	b := &tab{t, ctx}
	command(b, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `addEventListener("securitypolicyviolation", (e) => { throw new Error(e.violatedDirective + " " + e.blockedURI) })`,
	})
	command(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	for _, name := range []string{"clipboard-read", "clipboard-write"} {
		_, err := chromedp.CallBrowser(ctx, browser.SetPermission,
			browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: name}, Setting: browser.PermissionSettingGranted})
		must(t, err)
	}
	b.resize(desktopWidth, desktopHeight)
	b.do(chromedp.Navigate(origin + path))
	return b
}

const desktopWidth, desktopHeight, phoneWidth, phoneHeight = 1200, 860, 375, 760

func command[P, R any](b *tab, name cdp.Command[P, R], params P) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, name, params)
	must(b.t, err)
}

func (b *tab) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, action))
}

func (b *tab) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

func (b *tab) prefer(scheme string) {
	command(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
}

// eval returns a JavaScript expression's value as text.
func (b *tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

// until waits for a JavaScript expression to be true, also across a reload.
func (b *tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(45 * time.Second); time.Now().Before(deadline); {
		nextFrame := "new Promise(requestAnimationFrame).then(() => Boolean(" + expression + "))"
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](nextFrame, chromedp.EvalAwaitPromise)); err == nil && holds {
			return
		}
	}
	b.t.Fatalf("never true: %s\nThe page says:\n%.3000s", expression, b.eval("document.body.innerText"))
}

// element is JavaScript for the first visible match of selector that holds text.
func element(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((e) => e.checkVisibility({visibilityProperty: true}) && e.textContent.includes(%s))`,
		quote(selector), quote(text))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (b *tab) sees(selector, text string) { b.t.Helper(); b.until(element(selector, text)) }

func (b *tab) seesNo(selector, text string) { b.t.Helper(); b.until("!" + element(selector, text)) }

func (b *tab) counts(selector string, want int) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(%s).length === %d", quote(selector), want))
}

// click uses the mouse, once the element is enabled, at rest and not covered.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.until(`((e) => {
		if (!e || e.matches(":disabled")) return false;
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect(), before = String(window.aim);
		window.aim = [box.x + box.width / 2, box.y + box.height / 2];
		return before === String(aim) && e.contains(document.elementFromPoint(...aim));
	})(` + element(selector, text) + ")")
	var x, y float64
	_, err := fmt.Sscanf(b.eval("aim.splice(0)"), "%f,%f", &x, &y)
	must(b.t, err)
	b.do(chromedp.MouseClickXY(x, y))
}

// write replaces the text of a field.
func (b *tab) write(selector, text string) {
	b.t.Helper()
	b.click(selector, "")
	b.eval("document.activeElement.select()")
	command(b, input.InsertText, input.InsertTextParams{Text: text})
}

// press sends a key's text with its keydown, as a keyboard does, so that the page can keep it from being typed.
func (b *tab) press(keys string) {
	b.t.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		for _, kind := range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
			command(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows})
		}
	}
}

func (b *tab) choose(selector, label string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%s)].find((o) => o.text === %s && (o.selected = true))", quote(selector+" option"), quote(label)))
}

func (b *tab) ask(question string) {
	b.t.Helper()
	b.sees("#send", "")
	b.write("#prompt", question)
	b.press(kb.Enter)
	b.sees("#prompt:placeholder-shown", "")
}

// copy clicks a button and returns what it put on the clipboard.
func (b *tab) copy(label string) string {
	b.t.Helper()
	b.click("button", label)
	b.sees("button", "Copied")
	return b.eval("navigator.clipboard.readText()")
}

func (b *tab) signIn(key string) {
	b.t.Helper()
	b.write("#key", key)
	b.press(kb.Enter)
	b.seesNo("dialog", "")
	b.until(`document.querySelector("#model").length > 1`)
}

// inspect checks the page as it stands in light, in dark and at a phone's width:
// every control has a name, and nothing scrolls sideways. It saves screenshots if asked to.
func (b *tab) inspect(name string) {
	b.t.Helper()
	unnamed := b.eval(`[...document.querySelectorAll("a, button, input, select, textarea, summary")]
		.filter((e) => !(e.ariaLabel || e.ariaLabelledByElements || e.labels?.length || e.matches("a, button, summary") && e.textContent.trim()))
		.map((e) => e.outerHTML)`)
	if unnamed != "" {
		b.t.Errorf("%s has controls without a name: %s", name, unnamed)
	}
	for _, look := range []struct {
		name, scheme  string
		width, height int64
	}{{"phone", "light", phoneWidth, phoneHeight}, {"dark", "dark", desktopWidth, desktopHeight}, {"light", "light", desktopWidth, desktopHeight}} {
		b.prefer(look.scheme)
		b.resize(look.width, look.height)
		b.eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
		wide := b.eval(`[...document.querySelectorAll("main, main > *, #scroller, #tool-detail, dialog")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.id || e.localName)`)
		if wide != "" {
			b.t.Errorf("%s (%s) overflows in: %s", name, look.name, wide)
		}
		b.screenshot(name + "-" + look.name)
	}
}

func (b *tab) screenshot(name string) {
	b.t.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}
