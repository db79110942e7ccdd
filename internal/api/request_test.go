package api_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolchat/internal/app/apptest"
	"toolchat/internal/provider/providertest"
	"toolchat/internal/registry"
)

const hello = `"messages":[{"role":"user","content":"Hello"}]`

func answering(t *testing.T) *providertest.Server {
	return providertest.NewFunc(t, func(providertest.Request) providertest.Reply { return providertest.Text("Hi.") })
}

func TestBadRequestNamesTheFieldAndReachesNoProvider(t *testing.T) {
	service := serve(t, providertest.New(t), "")
	for _, c := range []struct{ body, code, field, detail string }{
		{``, "invalid_json", "", "must be a JSON object"},
		{`[]`, "invalid_json", "", "must be a JSON object"},
		{`messages=hi`, "invalid_json", "", "must be a JSON object"},
		{`{"messages":[{"role":"user"`, "invalid_json", "messages[0]", "ends too early"},
		{"{\n" + hello + ",\n}", "invalid_json", "", "line 2"},
		{`{` + hello + `} {}`, "invalid_json", "", "after top-level value"},
		{`{` + hello + `,` + hello + `}`, "invalid_json", "messages", "duplicate"},
		{`{"messages":[{"role":"user","content":"caf` + "\xe9" + `"}]}`, "invalid_json", "messages[0].content", "UTF-8"},
		{`{"x":` + strings.Repeat("[", 1000), "invalid_json", "", "128 deep"},
		{`{}`, "invalid_request", "messages", "is required"},
		{`{"messages":"Hello"}`, "invalid_request", "messages", "must be an array"},
		{`{"messages":[{"role":"robot","content":""}]}`, "invalid_request", "messages[0].role", "system, developer, user"},
		{`{"messages":[{"role":"user","content":""},{"role":"tool","tool_call_id":"a","content":""}]}`, "invalid_request", "messages[1].tool_call_id", "no open call"},
		{`{` + hello + `,"temprature":1}`, "invalid_request", "temprature", "temperature"},
		{`{` + hello + `,"temperature":"hot"}`, "invalid_request", "temperature", "must be a number"},
		{`{` + hello + `,"temperature":3}`, "invalid_request", "temperature", "from 0 to 2"},
		{`{` + hello + `,"max_steps":0}`, "invalid_request", "max_steps", "1 or more"},
		{`{` + hello + `,"max_tokens":1.5}`, "invalid_request", "max_tokens", "whole number"},
		{`{` + hello + `,"user":"a\u0000"}`, "invalid_request", "user", "control"},
		{`{` + hello + `,"stop":[1]}`, "invalid_request", "stop[0]", "a string"},
		{`{` + hello + `,"tools":["calculate","weather"]}`, "unknown_tool", "tools[1]", "get_weather"},
		{`{` + hello + `,"tools":[{"type":"function"}]}`, "invalid_request", "tools[0]", "a string"},
		{`{` + hello + `,"tools":["calculate"],"tool_choice":"get_weather"}`, "unknown_tool", "tool_choice", "not one of"},
		{`{` + hello + `,"tools":[],"tool_choice":"required"}`, "invalid_request", "tool_choice", "has none"},
		{`{` + hello + `,"client_tools":[{"name":"a.b"}]}`, "invalid_request", "client_tools[0].name", "letters"},
		{`{` + hello + `,"client_tools":[{"name":"a"},{"name":"a"}]}`, "invalid_request", "client_tools[1].name", "twice"},
		{`{` + hello + `,"client_tools":[{"name":"a","parameters":{"type":"dict"}}]}`, "invalid_request", "client_tools[0].parameters", "JSON Schema"},
		{`{` + hello + `,"client_tools":[{"name":"a","schema":{}}]}`, "invalid_request", "client_tools[0].schema", "parameters"},
		{`{` + hello + `,"client_tools":[{"type":"web_search"}]}`, "invalid_request", "client_tools[0].type", "function"},
		{`{` + hello + `,"response_format":"json"}`, "invalid_request", "response_format.type", "json_object"},
		{`{` + hello + `,"response_format":{"type":"json_schema"}}`, "invalid_request", "response_format.json_schema.schema", "required"},
	} {
		service.Chat(c.body).Want(http.StatusBadRequest).Has("code", c.code, "field", c.field, "retryable", "false").Contains("detail", c.detail)
	}
}

func TestWhatPeopleReallySendWorks(t *testing.T) {
	model := answering(t)
	service := serve(t, model, "")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{` + hello + `}`)
	const parts = `[{"type":"text","text":"Hello"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]`
	for _, body := range []string{
		"\ufeff{" + hello + "}",
		utf16,
		"\r\n {\r\n\t\"messages\": [\r\n{\"role\": \"user\",\r\n\"content\": \"Hello\"}]\r\n}\r\n",
		`{` + hello + `,"model":null,"tools":null,"stop":null,"response_format":null,"execute":null,"tool_choice":null,"client_tools":[]}`,
		`{"messages":[{"role":"assistant","content":"Hi","refusal":null,"audio":null,"tool_calls":null,"annotations":[]},{"role":"user","content":"Hello"}]}`,
		`{"messages":[{"role":"user","content":` + parts + `}]}`,
	} {
		service.With("Content-Type", "application/x-www-form-urlencoded").Chat(body).Want(http.StatusOK).Has("output", "Hi.")
		if last := model.Requests()[len(model.Requests())-1]; last.Last().Content != "Hello" || len(last.ToolNames) != 3 {
			t.Errorf("%q reached the provider as %s", body, last.Body)
		}
	}
	if got := model.Requests()[5].Get("messages.0.content").Raw; got != parts {
		t.Errorf("the parts became %s", got)
	}
}

func TestOversizedBodyIsRefusedWithOrWithoutALength(t *testing.T) {
	service := serve(t, answering(t), "limits: {max_body_bytes: 2000}")
	fitting := `{` + hello + strings.Repeat(" ", 1998-len(hello)) + `}`
	service.Chat(fitting).Want(http.StatusOK)
	service.Chat(fitting+" ").Want(http.StatusRequestEntityTooLarge).Has("code", "too_large")

	response, err := service.HTTP.Post(service.URL+"/v1/chat", "", io.MultiReader(strings.NewReader(fitting+" ")))
	if err != nil {
		t.Fatal(err)
	}
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a chunked body got %s", response.Status)
	}
}

func TestUnknownRouteAndMethodAreProblems(t *testing.T) {
	service := serve(t, providertest.New(t), "")
	service.Get("/v1/made-up").Want(http.StatusNotFound).Has("code", "not_found")
	if reply := service.Get("/v1/chat").Want(http.StatusMethodNotAllowed); reply.Header.Get("Allow") != "POST" {
		t.Errorf("Allow: %s", reply.Header.Get("Allow"))
	}
	service.Get("/healthz").Want(http.StatusOK)
	service.Do(http.MethodHead, "/readyz", nil).Want(http.StatusOK)
	if !strings.Contains(service.Get("/openapi.yaml").Body, "/v1/chat:") || strings.Contains(service.Get("/metrics").Body, "made-up") {
		t.Error("the contract is missing, or a client's path is a label")
	}
}

func TestToolsCanBeListedAndInvoked(t *testing.T) {
	refund, runs := counted("refund", registry.Write)
	whoami, _ := counted("whoami", registry.Read)
	service := apptest.Start(t, apptest.Options{Tools: []registry.Tool{refund, whoami}, Config: `
tools:
  builtin: [calculate]
  policy: [{match: refund, approval: required, timeout: 5s}, {match: whoami, inject: {text: user}}]`})

	service.Get("/v1/tools").Want(http.StatusOK).Has("tools.#.name", `["calculate","refund","whoami"]`, "tools.0.source", "builtin",
		"tools.0.parameters.required", `["expression"]`, "tools.1.policy.[effect,approval,timeout_ms]", `["write","required",5000]`, "tools.2.parameters.properties", "{}")

	service.Post("/v1/tools/calculate/invoke", `{"args":{"expression":"0.1 + 0.2"}}`).Want(http.StatusOK).Has("message.content", "0.3")
	service.Post("/v1/tools/calculate/invoke", `{}`).Want(http.StatusOK).Has("execution.status", "invalid_arguments")
	service.Post("/v1/tools/whoami/invoke", `{"args":{"text":"bob"},"user":"ann"}`).Want(http.StatusOK).Has("message.content", "ann")
	service.Post("/v1/tools/calculate/invoke", `{"expression":"1"}`).Want(http.StatusBadRequest).Contains("detail", "args")
	service.Post("/v1/tools/calculate/invoke", `{"args":"1"}`).Want(http.StatusBadRequest).Has("field", "args")
	service.Post("/v1/tools/calculate/invoke", `{"name":"refund"}`).Want(http.StatusBadRequest).Has("field", "name")
	service.Post("/v1/tools/missing/invoke", `{}`).Want(http.StatusNotFound)
	service.Post("/v1/tools/refund/invoke", `{}`).Want(http.StatusForbidden).Has("code", "approval_required")
	if runs.Load() != 0 || service.Metric(`toolchat_tool_executions_total{status="ok"`) != 2 {
		t.Error("the refund ran, or invocations are not counted")
	}
}
