//go:build external

package playground_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/tools/builtin/builtintest"
)

// This is also the scene of the README's picture.
func TestChatShowsCallsTimelineAndUsage(t *testing.T) {
	lag := func(ms time.Duration) { time.Sleep(ms * time.Millisecond) } // Gives the timeline bars to draw.
	replies := []providertest.Reply{
		{Reasoning: "I need both temperatures first.", Usage: providertest.Usage{Prompt: 310, Completion: 41}, Calls: []providertest.Call{
			call("paris", "get_weather", `{"city":"Paris"}`), call("tokyo", "get_weather", `{"city":"Tokyo"}`)}},
		{Usage: providertest.Usage{Prompt: 520, Completion: 20, Cached: 256}, Calls: []providertest.Call{call("gap", "calculate", `{"expression":"9.5 - 4.2"}`)}},
		{Text: "**Tokyo is warmer**, by 5.3 °C. It is 9.5 °C there and 4.2 °C in Paris, and both are overcast.", Usage: providertest.Usage{Prompt: 560, Completion: 34, Cached: 512}},
	}
	model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		lag(200)
		return replies[request.Get(`messages.#(role=="assistant")#|#`).Int()]
	})
	weather := (&builtintest.OpenMeteo{BeforeForecast: func() { lag(140) }}).Start(t)
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Env: map[string]string{
		"TOOLCHAT_GEOCODING_URL": weather.GeocodingURL, "TOOLCHAT_WEATHER_URL": weather.ForecastURL,
	}})
	b := open(t, service.URL, "/")
	b.counts(".examples button", 4)
	b.inspect("welcome")

	b.click(".examples button", "Paris")
	b.sees(".markdown strong", "Tokyo is warmer")
	b.sees(".usage", "1,485 tokens: 1,390 in (768 cached), 95 out")
	b.counts(".card .pill.good", 3)
	b.counts(".card .time", 3)
	b.sees(".timeline", "3 steps · 3 calls")
	b.until(`(([, a, b, nextStep]) => b.left < a.right && a.left < b.right && b.right <= nextStep.left + 1)([...document.querySelectorAll(".bar")].map((e) => e.getBoundingClientRect()))`)
	b.seesNo(".markdown", "both temperatures")
	b.click(".card summary", "calculate")
	b.sees(".card-body", `"expression": "9.5 - 4.2"`)
	b.sees(".card-body .result", "5.3")
	b.inspect("chat")

	b.click("summary", "Reasoning")
	b.sees(".markdown", "both temperatures")
	wantText(t, "the copied answer", b.copy("Copy answer"), replies[2].Text)
}

func TestTextStreamsInAsMarkdown(t *testing.T) {
	pieces := make(chan string, 1)
	b := open(t, apptest.Start(t, apptest.Options{Provider: providertest.New(t, trickle(pieces)).URL}).URL, "/")
	b.ask("Show me")
	pieces <- "## Plan\r\n\r\nSome **bo"
	b.sees(".markdown", "Some **bo")
	b.sees("#stop", "")
	for _, letter := range "ld**, *soft* and `co*de*`; 2 * 3 * 4, a_b_c.\n\n1. one\n   - inner\n\n2. two\n\n> said\n\n| City | °C |\n|---|--:|\n| Paris | 4.2 |\n\n```go\n**x**\n\n  y\n```\nEnd" {
		pieces <- string(letter)
	}
	close(pieces)
	b.sees(".usage", "")
	wantText(t, "the answer", b.eval(`document.querySelector(".markdown").innerHTML.replace(/ (class|dir)="[^"]*"/g, "")`),
		`<h2>Plan</h2><div><div>Some <strong>bold</strong>, <em>soft</em> and <code>co*de*</code>; 2 * 3 * 4, a_b_c.</div></div>`+
			`<ol><li value="1">one<ul><li>inner</li></ul></li><li value="2">two</li></ol><blockquote><div> said</div></blockquote>`+
			`<table><tr><th>City</th><th>°C</th></tr><tr><td>Paris</td><td>4.2</td></tr></table>`+
			"<pre><div>**x**</div><div>\n</div><div>  y</div></pre><div><div>End</div></div>")
	b.inspect("markdown")
}

func TestMarkdownIsTheSameHoweverItIsCutAndMakesOnlyPlainElements(t *testing.T) {
	b := open(t, apptest.Start(t, apptest.Options{}).URL, "/")
	wantText(t, "the first text that fails", b.eval(`import("/assets/js/text/markdown.js").then(({ Markdown }) => {
		const pieces = ["\n", "\n", "\r\n", "  ", "a", "*", "**", "\x60", "\x60\x60\x60", "# ", "- ", "1. ", "> ", "|", "---", "\\",
			"[", "![", "](", ")", "<b>", "http://a.test", "javascript:x", "\ud83d"];
		let seed = 1;
		const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
		for (let round = 0; round < 3000; round++) {
			const parts = Array.from({ length: random(30) }, () => pieces[random(pieces.length)]);
			const whole = new Markdown(), cut = new Markdown();
			whole.append(parts.join(""));
			whole.flush();
			for (const part of parts) cut.append(part), cut.flush();
			const strange = whole.element.querySelector(":not(div, h2, h3, hr, pre, code, em, strong, span, ul, ol, li, blockquote, table, tr, th, td, a[href^='http://'])");
			if (strange || whole.element.innerHTML !== cut.element.innerHTML) return JSON.stringify(parts);
		}
		return "";
	})`), "")
}

func TestWarningsAreShown(t *testing.T) {
	model := providertest.NewFunc(t, func(request providertest.Request) providertest.Reply {
		if request.Get("model").Str == "large" {
			return providertest.Fail(http.StatusTooManyRequests, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota."}}`)
		}
		return providertest.Text("Hello.")
	})
	b := open(t, apptest.Start(t, apptest.Options{Provider: model.URL, Env: map[string]string{"TOOLCHAT_MODEL": "smart"},
		Config: "models: {smart: {name: large, fallback: [backup]}, backup: {name: small}}"}).URL, "/")
	b.ask("Hello")
	b.sees(".turn .notice.warn", `went on with "backup"`)
	b.sees(".usage", "backup")
}

func TestLongAnswerIsWholeAndFollowed(t *testing.T) {
	answer := strings.Repeat("A line with **some** words in it.\n", 3000) + strings.Repeat("[a](*b `", 20_000) + "the end"
	b := open(t, apptest.Start(t, apptest.Options{Provider: providertest.New(t, providertest.Text(answer)).URL}).URL, "/")
	b.ask("Go on")
	b.sees(".usage", "")
	b.counts(".markdown strong", 3000)
	b.sees(".markdown", "the end")
	const atEnd = "scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 2"
	b.until(atEnd)
	b.eval("scroller.scrollTop = 0")
	b.click("#latest", "")
	b.until(atEnd)
}

func TestHostileTextStaysTextAndLoadsNothing(t *testing.T) {
	elsewhere := builtintest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the page asked for %s", r.URL) })
	hostile := strings.ReplaceAll(`<img src=URL/a onerror=alert(1)><script src=URL/b></script><style>@import "URL/c"</style>`+
		"\n![secret](URL/d) [run](javascript:alert(1)) [data](data:text/html,x) [own](/v1/tools) [bank.example](URL/e)", "URL", elsewhere)
	model := providertest.New(t,
		providertest.Reply{Reasoning: hostile, Calls: []providertest.Call{call("a", "search_web", `{"query":`+quote(hostile)+`}`), call("b", hostile, "{}")}},
		providertest.Text(hostile))
	b := open(t, apptest.Start(t, apptest.Options{Provider: model.URL}).URL, "/")
	b.ask(hostile)
	b.sees(".usage", "")
	b.eval(`document.querySelectorAll("details").forEach((e) => e.open = true)`)
	for _, place := range []string{".asked", "#title", ".folded .markdown", ".parts > .markdown", ".card-body"} {
		b.sees(place, "<img src=")
	}
	b.sees(".card .pill.bad", "unknown tool")
	b.sees(".markdown", "[run](javascript:alert(1))")
	b.sees(".markdown", "bank.example (127.0.0.1:")
	b.counts("main :is(img, script, style, iframe), .markdown a:not([href^='http://'][rel~=noreferrer]), .markdown a[href$=tools]", 0)
	b.inspect("hostile")
}

func TestModelToolsAndUserGoIntoTheRequestAndItsCurl(t *testing.T) {
	const key = "a-key-for-the-playground"
	model := echoModel(t)
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Env: map[string]string{"TOOLCHAT_API_KEY": key, "TOOLCHAT_MODEL": "fast"},
		Config: "models: {fast: {name: small}, smart: {name: large}}"})
	b := open(t, service.URL, "/")
	b.write("#key", "wrong")
	b.press(kb.Enter)
	b.sees("#key-fault", "does not know this key")
	b.inspect("key")
	b.signIn(key)

	b.choose("#model", "smart")
	b.write("#user", "ana")
	b.click("#save", "")
	b.click("#pick", "")
	b.click("#picker .tool-row", "search_web")
	b.inspect("picker")
	b.press(kb.Escape)
	b.sees("#pick", "2 tools")
	const question = "It's $(echo no) `echo no` \"$HOME\" \\n !! \u202e\x1b[2J\n@ü"
	b.ask(question)
	b.sees(".usage", "")

	command := b.copy("Copy as curl")
	if strings.Contains(command, key) || strings.ContainsAny(command, "\u202e\x1b") || !strings.Contains(command, `"user":"ana"`) {
		t.Errorf("the command is %q", command)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "TOOLCHAT_API_KEY=" + key}
	if output, err := shell.Output(); err != nil || !strings.Contains(string(output), "event: done") {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	for i, sender := range []string{"the page", "curl"} {
		request := model.Requests()[i]
		wantText(t, "the request of "+sender,
			fmt.Sprintf("%s %v %s", request.Get("model"), request.ToolNames, contents(request)), "large [calculate get_weather] "+question)
	}
}

func TestUnsavedChatCarriesItsTranscriptAndStops(t *testing.T) {
	pieces := make(chan string, 1)
	pieces <- "Once upon"
	model := providertest.New(t, providertest.Text("Hello."), trickle(pieces), providertest.Text("Bye."))
	b := open(t, apptest.Start(t, apptest.Options{Provider: model.URL}).URL, "/")
	b.click("#save", "")
	b.ask("One")
	b.sees(".usage", "")
	b.ask("Two")
	b.sees(".markdown", "Once upon")
	b.press(kb.Escape)
	b.sees(".notice", "Stopped")
	<-model.Requests()[1].Context().Done()

	b.click("#tools-link", "")
	b.click("#chat-link", "")
	b.ask("Three")
	b.sees(".markdown", "Bye.")
	wantText(t, "the transcript", contents(model.Requests()[2]), "One|Hello.|Three")
	b.click("#new-chat", "")
	b.sees(".examples", "")
}

func TestFailuresAndLimitsAreExplained(t *testing.T) {
	model := providertest.New(t,
		providertest.Fail(http.StatusUnauthorized, `{"error":{"message":"Incorrect API key provided."}}`),
		providertest.Reply{Text: "It was cut", Finish: "length"},
		providertest.Reply{Refusal: "I cannot help with that."})
	service := apptest.Start(t, apptest.Options{Provider: model.URL, Config: `tools: {mcp: {files: {url: "http://127.0.0.1:1/mcp"}}}`})
	front := newGateway(t, service)
	front.refuse("/readyz", "model_not_ready", "llama.cpp is not installed. Run `make run`, or set OPENAI_API_KEY.")
	b := open(t, front.URL, "/ai/")
	b.sees("#banners", "The model is not ready")
	b.sees("#banners code", "make run")
	b.sees("#banners", "files is down")
	b.ask("One")
	b.sees(".turn .notice.bad", "The provider refused the service’s key")
	b.inspect("errors")
	front.problems.Clear()
	b.seesNo("#banners", "The model is not ready")

	front.refuse("/v1/chat", "storage_unavailable", "The database does not answer.")
	b.ask("Two")
	b.sees(".notice", "Storage is down")
	front.problems.Clear()
	b.click("button", "Go on without saving")
	b.sees(".notice", "limit of output")
	b.counts(".asked", 2)
	b.until("!save.checked")

	b.ask("Three")
	b.sees(".markdown", "I cannot help with that.")
	service.Stop()
	b.ask("Four")
	b.sees(".turn .notice", "The service cannot be reached")
}

func TestThemeAndPhoneMenu(t *testing.T) {
	b := open(t, apptest.Start(t, apptest.Options{}).URL, "/")
	const isLight = `getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)"`
	b.prefer("dark")
	b.until("!(" + isLight + ")")
	b.click("#theme", "")
	b.do(chromedp.Reload())
	b.until(isLight)

	b.resize(phoneWidth, phoneHeight)
	b.seesNo("#sidebar", "")
	b.click("#menu", "")
	b.sees("#sidebar", "")
	b.screenshot("menu-phone")
	b.press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	b.sees("#title", "Tools")
	b.seesNo("#sidebar", "")
}

func TestReferenceShowsTheContractAndCallsTheService(t *testing.T) {
	b := open(t, apptest.Start(t, apptest.Options{}).URL, "/docs")
	b.sees(".opblock-summary", "Run the loop")
	b.screenshot("reference-light")
	b.click(".opblock-summary-control", "Run one tool")
	b.click("button", "Try it out")
	b.click("button", "Execute")
	b.sees(".live-responses-table", "56088")
}
