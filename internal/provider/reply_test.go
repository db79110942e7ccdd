package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolchat/internal/chat"
	"toolchat/internal/problem"
	"toolchat/internal/provider"
	pt "toolchat/internal/provider/providertest"
)

func describe(calls []chat.ToolCall) string {
	var parts []string
	for _, call := range calls {
		parts = append(parts, call.ID+"/"+call.Name+call.Arguments+call.ExtraContent)
	}
	return strings.Join(parts, " ")
}

// piece is a streamed piece of a call. An index below 0 is left out.
func piece(index int, id, name, arguments string) string {
	members := fmt.Sprintf(`"id":%s,"function":{"name":%s,"arguments":%s}`, quote(id), quote(name), quote(arguments))
	if index >= 0 {
		members = fmt.Sprintf(`"index":%d,%s`, index, members)
	}
	return fragment(members)
}

func TestCallsAreReadAsTheModelMeantThem(t *testing.T) {
	const one, two, both = `{"x":1}`, `{"x":2}`, `a/calc{"x":1} b/calc{"x":2}`
	const signed = `{"google":{"thought_signature":"c2ln"}}`
	split := func(finish string) string {
		return `{"choices":[{"message":{"content":"Checking."},"finish_reason":"` + finish + `"},` +
			`{"message":{"tool_calls":[{"id":"a","function":{"name":"now"}}]}},{"message":{"tool_calls":[{"id":"b","function":{"name":"now"}}]}}]}`
	}
	for name, c := range map[string]struct{ body, want string }{
		"no id or type":          {whole(`"tool_calls":[{"function":{"name":"now","arguments":"{}"}}]`), "/now{}"},
		"number and object":      {whole(`"tool_calls":[{"id":7,"function":{"name":"calc","arguments":{"x":1152921504606846977}}}]`), `7/calc{"x":1152921504606846977}`},
		"no arguments":           {whole(`"tool_calls":[{"id":"a","function":{"name":"now"}},{"id":"a","function":{"name":"now","arguments":null}}]`), "a/now a/now"},
		"the legacy member":      {whole(`"tool_calls":[],"function_call":{"name":"now","arguments":"{}"}`), "/now{}"},
		"an empty legacy one":    {whole(`"content":"hi","function_call":{"name":"","arguments":""}`), ""},
		"calls in later choices": {split("tool_calls"), "a/now b/now"},
		"other answers' calls":   {split("stop"), ""},
		"index always 0":         {piece(0, "a", "calc", one) + piece(0, "b", "calc", two), both},
		"no index":               {piece(-1, "a", "calc", one) + piece(-1, "b", "calc", two), both},
		"no index and no id":     {piece(-1, "", "calc", one) + piece(-1, "", "calc", two), `/calc{"x":1} /calc{"x":2}`},
		"nor whole calls":        {piece(0, "", "calc", "") + piece(0, "", "", one) + piece(0, "", "calc", "") + piece(0, "", "", two), `/calc{"x":1} /calc{"x":2}`},
		"after no arguments":     {piece(-1, "", "now", "") + piece(-1, "", "calc", one), `/now /calc{"x":1}`},
		"interleaved":            {piece(0, "a", "calc", `{"x"`) + piece(1, "b", "calc", `{"x"`) + piece(0, "", "", ":1}") + piece(1, "", "", ":2}"), both},
		"interleaved by id":      {piece(0, "a", "calc", "") + piece(0, "b", "calc", "") + piece(0, "a", "", one) + piece(0, "b", "", two), both},
		"odd indexes":            {piece(9999999, "a", "calc", one) + piece(3, "b", "calc", two), both},
		"index counts pieces":    {piece(0, "a", "calc", "") + piece(1, "", "", `{"x"`) + piece(2, "", "", ":1}"), `a/calc{"x":1}`},
		"one id twice":           {piece(0, "a", "calc", "") + piece(1, "a", "calc", "") + piece(0, "a", "", one) + piece(1, "a", "", two), `a/calc{"x":1} a/calc{"x":2}`},
		"name repeated":          {piece(0, "a", "calc", "") + piece(0, "", "calc", `{"x"`) + piece(0, "z", "", ":1}") + piece(0, "", "calc", ""), `a/calc{"x":1}`},
		"id always changing":     {piece(0, "a", "calc", `{"x":`) + piece(0, "y", "calc", `{"y":1`) + piece(0, "z", "calc", "}}"), `a/calc{"x":{"y":1}}`},
		"name late":              {piece(0, "a", "", "") + piece(0, "", "calc", one), `a/calc{"x":1}`},
		"ids ahead of names":     {piece(-1, "a", "", "") + piece(-1, "", "calc", one) + piece(-1, "b", "", "") + piece(-1, "", "calc", two), both},
		"a stray id at the end":  {piece(0, "a", "calc", one) + piece(0, "z", "", ""), `a/calc{"x":1}`},
		"id late":                {piece(0, "", "calc", one) + piece(0, "a", "", ""), `a/calc{"x":1}`},
		"name in pieces":         {piece(0, "a", "ca", "") + piece(0, "", "lc", one), `a/calc{"x":1}`},
		"braces in a string":     {piece(0, "a", "calc", `{"s":"a\"}`) + piece(0, "", "calc", "{}") + piece(0, "", "calc", `b"}`), `a/calc{"s":"a\"}{}b"}`},
		"arguments sent again":   {piece(0, "a", "calc", one) + piece(0, "a", "calc", one), `a/calc{"x":1}{"x":1}`},
		"a placeholder first":    {piece(0, "a", "calc", "{}") + piece(0, "", "calc", one), `a/calc{}{"x":1}`},
		"an empty piece":         {piece(0, "a", "calc", one) + piece(1, "", "", ""), `a/calc{"x":1}`},
		"streamed object":        {fragment(`"index":0,"id":5,"function":{"name":"calc","arguments":{"x":1}}`), `5/calc{"x":1}`},
		"split surrogates":       {fragment(`"id":"a","function":{"name":"calc","arguments":"{\"s\":\"\ud83d"}`) + fragment(`"function":{"arguments":"\ude00\"}"}`), `a/calc{"s":"😀"}`},
		"signature by itself":    {piece(-1, "a", "now", "{}") + fragment(`"extra_content":`+signed) + piece(-1, "b", "now", "{}"), "a/now{}" + signed + " b/now{}"},
		"signature first":        {fragment(`"extra_content":`+signed) + piece(0, "a", "now", "{}"), "a/now{}" + signed},
		"signature on a delta":   {piece(0, "a", "now", "{}") + delta(`"extra_content":`+signed), "a/now{}" + signed},
		"text first, then stop":  {delta(`"content":"Checking."`) + stop + piece(0, "a", "now", "{}"), "a/now{}"},
	} {
		t.Run(name, func(t *testing.T) {
			streamed := strings.HasPrefix(c.body, "data:")
			if streamed {
				c.body += stop + done
			}
			r := start(t, provider.Config{BaseURL: pt.New(t, pt.Raw(c.body), pt.Text("ok")).URL})
			if streamed {
				r.stream()
			}
			equal(t, "calls", describe(r.step().Message.ToolCalls), c.want)
			r.step() // The strict provider takes it back.
		})
	}
}

func TestEveryFramingGivesTheSameText(t *testing.T) {
	const chunk = `{"choices":[{"index":0,"delta":{"content":"é😀"}}]}`
	plain := "data: " + chunk + "\n\n"
	for name, body := range map[string]string{
		"CRLF, comments and no space": ": waiting\r\n\r\ndata:\r\n\r\ndata:" + chunk + "\r\n\r\ndata:[DONE]\r\n\r\n",
		"bare CR":                     "data: " + chunk + "\r\rdata: [DONE]\r\r",
		"a byte-order mark":           "\ufeff" + plain + done,
		"many keep-alives":            strings.Repeat(": waiting\n\nevent: ping\ndata: {}\n\ndata: keep-alive\n\n", 400) + plain + done,
		"data on several lines":       "id: 1\nretry: 5\ndata: {\"choices\":\r\ndata: [{\"delta\":{\"content\":\ndata: \"é😀\"\ndata: }}]}\n\n" + done,
		"no blank lines":              "data: " + chunk + "\ndata: [DONE]\n",
		"no last line end":            plain + "data: [DONE]",
		"no end mark":                 plain + stop,
		"noise after the end mark":    plain + done + plain + "data: {\n\n",
		"empty choices":               "data: {\"choices\":[]}\n\n" + plain + "data: {\"choices\":[{\"finish_reason\":null}],\"error\":null}\n\n" + done,
		"split surrogates":            delta(`"content":"\u00e9\uD83D"`) + delta(`"content":"\ude00"`) + done,
		"split runes":                 delta("\"content\":\"\xc3\"") + delta("\"content\":\"\xa9\xf0\x9f\"") + delta("\"content\":\"\x98\x80\"") + done,
		"the message again":           plain + "data: " + whole(`"content":"é😀"`) + "\n\n" + done,
		"a second choice":             plain + "data: {\"choices\":[{\"index\":1,\"delta\":{\"content\":\"no\"}}]}\n\n" + done,
		"parts":                       delta(`"content":[{"type":"text","text":"é"}]`) + delta(`"content":"😀"`) + done,
		"JSON for a stream":           "\n\n" + whole(`"content":"é😀"`),
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, streamed bool) {
				r, stream := start(t, provider.Config{BaseURL: pt.New(t, pt.Raw(body)).URL}), &recorder{text: "é😀"}
				if streamed {
					stream = r.stream()
				}
				equal(t, "text", r.step().Message.Text(), "é😀")
				equal(t, "streamed text", stream.text, "é😀")
			})
		})
	}
}

func TestStateGoesBackAsItCame(t *testing.T) {
	details := func(members string) string { return delta(`"reasoning_details":[{` + members + `}]`) }
	blocks := func(members string) string { return delta(`"thinking_blocks":[{` + members + `}]`) }
	thinks := func(text string) string {
		return `{"type":"thinking","thinking":[{"type":"text","text":"` + text + `"}]}`
	}
	for name, c := range map[string]struct{ body, member, want, shown string }{
		"empty reasoning": {delta(`"reasoning_content":""`), "reasoning_content", `""`, ""},
		"vLLM's name":     {delta(`"reasoning":"a"`) + delta(`"reasoning":"b","reasoning_content":null`), "reasoning", `"ab"`, "ab"},
		"all again with the signature": {
			blocks(`"type":"thinking","thinking":"a"`) + blocks(`"type":"thinking","thinking":"b"`) + blocks(`"type":"thinking","thinking":"ab","signature":"s"`),
			"thinking_blocks", `[{"type":"thinking","thinking":"ab","signature":"s"}]`, "ab",
		},
		"under both names": {delta(`"reasoning":"a","reasoning_content":"a"`), "reasoning_content", `"a"`, "a"},
		"a lone surrogate": {delta(`"reasoning":"a\ud83d"`), "reasoning", "\"a\ufffd\"", "a"},
		"details": {
			details(`"type":"reasoning.text","index":0,"text":"need ","signature":""`) + details(`"type":"reasoning.text","index":0,"text":"time"`) +
				details(`"type":"reasoning.text","index":0,"signature":"c2ln"`) + details(`"type":"reasoning.encrypted","data":"A"`) +
				details(`"type":"reasoning.encrypted","data":"B"`) + details(`"type":"reasoning.text","index":1,"text":"!"`),
			"reasoning_details",
			`[{"type":"reasoning.text","index":0,"text":"need time","signature":"c2ln"},{"type":"reasoning.encrypted","data":"A"},` +
				`{"type":"reasoning.encrypted","data":"B"},{"type":"reasoning.text","index":1,"text":"!"}]`,
			"need time!",
		},
		"thinking blocks": {
			blocks(`"type":"thinking","thinking":"a"`) + blocks(`"type":"thinking","thinking":"b"`) + blocks(`"type":"thinking","thinking":"","signature":"1"`) +
				blocks(`"type":"thinking","thinking":"c","signature":"2"`) + blocks(`"type":"redacted_thinking","data":"x"`),
			"thinking_blocks",
			`[{"type":"thinking","thinking":"ab","signature":"1"},{"type":"thinking","thinking":"c","signature":"2"},{"type":"redacted_thinking","data":"x"}]`,
			"abc",
		},
		"thinking parts": {
			delta(`"content":[`+thinks("h")+`]`) + delta(`"content":[`+thinks("m")+`]`) + delta(`"content":"4"`) + delta(`"content":"2"`),
			"content", `[` + thinks("hm") + `,{"type":"text","text":"42"}]`, "hm",
		},
		"lines and repeated names": {
			"data: {\"choices\":[{\"delta\":{\"reasoning_details\":[7,{\"a\":1,\ndata: \"a\":2,\"n\":12345678901234567890}]}}]}\n\n",
			"reasoning_details", `[{"a":1,"n":12345678901234567890}]`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := pt.New(t, pt.Raw(c.body+piece(0, "a", "now", "{}")+done), pt.Text(""))
			r := start(t, provider.Config{BaseURL: server.URL})
			stream := r.stream()
			r.step()
			r.step()
			equal(t, c.member, server.Requests()[1].Get("messages.1."+c.member).Raw, c.want)
			equal(t, "streamed reasoning", stream.reasoning, c.shown)
		})
	}
}

func TestUsageIsTheLastOneGiven(t *testing.T) {
	count := func(total int) string {
		return fmt.Sprintf(`data: {"choices":[],"usage":{"prompt_tokens":10.0,"completion_tokens":%d,"prompt_cache_hit_tokens":4}}`+"\n\n", total)
	}
	body := delta(`"content":"hi"`) + count(1) + `data: {"choices":[{"finish_reason":"length"}]}` + "\n\n" + count(3) +
		`data: {"choices":[{"finish_reason":null}],"usage":null}` + "\n\n" + done
	r := start(t, provider.Config{BaseURL: pt.New(t, pt.Raw(body)).URL})
	r.stream()
	reply := r.step()
	equal(t, "usage", reply.Usage, chat.Usage{PromptTokens: 10, CompletionTokens: 3, TotalTokens: 13, CachedTokens: 4})
	equal(t, "finish", reply.Finish, chat.FinishLength)
}

func TestABrokenReplyIsNeverASuccess(t *testing.T) {
	call := piece(0, "a", "now", "")
	for name, c := range map[string]struct {
		body string
		code problem.Code
		says string
	}{
		"an error in a 200":   {`{"error":{"code":502,"message":"upstream failed"}}`, problem.ProviderError, "upstream failed"},
		"in an array":         {`[{"error":{"code":400,"message":"bad"}}]`, problem.ProviderRejected, "bad"},
		"in a choice":         {`{"choices":[{"message":{"content":"hi"},"error":{"code":429,"message":"slow"}}]}`, problem.ProviderUnavailable, "slow"},
		"as the finish":       {call + `data: {"choices":[{"delta":{},"finish_reason":"error"}]}` + "\n\n" + done, problem.ProviderError, "finish_reason"},
		"after a comment":     {": waiting\n\n" + `data: {"id":"g","error":{"message":"Overloaded"}}` + "\n\n", problem.ProviderUnavailable, "Overloaded"},
		"as an event":         {call + "event: error\ndata: it broke\n\n", problem.ProviderError, "it broke"},
		"as a field":          {call + `error: {"code":500,"message":"it broke"}` + "\n\n", problem.ProviderError, "it broke"},
		"as a bare line":      {call + `{"error":{"message":"it broke"}}` + "\n" + done, problem.ProviderError, "it broke"},
		"no choices":          {`{"choices":[]}`, problem.ProviderError, "no message"},
		"only the end mark":   {done, problem.ProviderError, "no message"},
		"a clean close":       {call, problem.ProviderError, "ended before"},
		"a close in an event": {call + `data: {"choices":[{"del`, problem.ProviderError, "ended before"},
		"a garbled event":     {call + "data: {\"choices\":[{\n\n" + done, problem.ProviderError, "not valid JSON"},
		"half a body":         {`{"choices":[{"message":`, problem.ProviderError, "not valid JSON"},
		"a web page":          {"<html>Welcome</html>", problem.ProviderError, "neither JSON"},
		"endless nesting":     {`{"choices":` + strings.Repeat("[", 50_000), problem.ProviderError, "not valid JSON"},
		"too large":           {whole(`"content":"` + strings.Repeat("x", 70_000) + `"`), problem.ProviderError, "max_reply_bytes"},
		"too long a line":     {"data: " + strings.Repeat("x", 90_000), problem.ProviderError, "max_reply_bytes"},
		"too long a stream":   {strings.Repeat(delta(`"content":"`+strings.Repeat("x", 1000)+`"`), 90) + done, problem.ProviderError, "max_reply_bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, provider.Config{BaseURL: pt.New(t, pt.Raw(c.body)).URL, Retries: new(0), MaxReplyBytes: 64_000})
			r.stream()
			contains(t, "detail", r.fail(c.code).Detail, c.says)
		})
	}
}

func TestACallWrittenAsTextIsPointedOut(t *testing.T) {
	for text, suspect := range map[string]bool{
		`<tool_call>{"name":"now","arguments":{}}</tool_call>`: true,
		"```json\n{\"name\":\"now\",\"parameters\":{}}\n```":   true,
		`{"name":"Paris"}`: false,
		"1 < 2":            false,
	} {
		reply := start(t, provider.Config{BaseURL: pt.New(t, pt.Text(text)).URL}).step()
		equal(t, "warning for "+text, strings.Contains(warnings(reply), "tool parser"), suspect)
		equal(t, "calls", len(reply.Message.ToolCalls), 0)
	}
}

func TestPiecesArePassedOnBeforeTheReplyEnds(t *testing.T) {
	for _, wire := range []string{"chat", "responses"} {
		flushed, offered := make(chan struct{}, 100), make(chan struct{}, 2)
		reply := pt.Calls(pt.Call{ID: "a", Name: "calc", Arguments: `{"s":"}"}`}, pt.Call{ID: "b", Name: "calc", Arguments: `{"x":1,}`})
		reply.Text = "Checking."
		reply.AfterCall = func(index int) {
			if index == 0 {
				<-flushed
				<-offered
			}
		}
		r := start(t, provider.Config{BaseURL: pt.New(t, reply).URL, Wire: wire})
		stream := r.stream()
		stream.onFlush, stream.onCall = func() { flushed <- struct{}{} }, func() { offered <- struct{}{} }
		r.step()
		equal(t, "calls offered", describe(stream.calls), `a/calc{"s":"}"}`)
	}
}

func TestAStreamThatStaysOpenAfterItsEndIsLeft(t *testing.T) {
	server := pt.New(t, pt.Handle(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, delta(`"content":"hi"`)+done)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	r := start(t, provider.Config{BaseURL: server.URL})
	r.stream()
	equal(t, "content", gjson.Parse(r.step().Message.Content).Str, "hi")
}
