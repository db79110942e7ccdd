package registry_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"toolchat/internal/chat"
	"toolchat/internal/registry"
	"toolchat/internal/schema"
)

type orderArgs struct {
	ID       int64  `json:"id" jsonschema:"The order's number"`
	Customer string `json:"customer,omitempty"`
}

func echo(name string, effect registry.Effect) registry.Tool {
	return registry.Func(name, "Echoes an order.", effect, func(_ context.Context, args orderArgs) (orderArgs, error) { return args, nil })
}

func register(t *testing.T, rules []registry.Rule, tools ...registry.Tool) *registry.Registry {
	t.Helper()
	if err := registry.CheckRules(rules, tools, nil); err != nil {
		t.Fatal(err)
	}
	r, err := registry.New(tools, registry.Options{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func bind(t *testing.T, r *registry.Registry, selection registry.Selection) *registry.Binding {
	t.Helper()
	binding, err := r.Bind(selection)
	if err != nil {
		t.Fatal(err)
	}
	return binding
}

func dispatch(ctx context.Context, binding *registry.Binding, scope registry.Scope, name, arguments string) registry.Result {
	call := chat.ToolCall{ID: "call", Name: name, Arguments: arguments}
	receipt := call.Receive(false)
	prepared := binding.Prepare(call, receipt, 1, &scope)
	if prepared.Rejected != nil {
		return *prepared.Rejected
	}
	return prepared.Run(ctx, 0, 1)
}

func want(t *testing.T, result registry.Result, status registry.Status, text string) {
	t.Helper()
	if result.Execution.Status != status || !strings.Contains(result.Text, text) {
		t.Errorf("got %s %q, want %s with %q", result.Execution.Status, result.Text, status, text)
	}
}

func names(list *chat.ToolList) []string {
	var names []string
	for _, spec := range list.Specs {
		names = append(names, spec.Name)
	}
	return names
}

func TestFuncDerivesItsSchemaAndKeepsNumbersExact(t *testing.T) {
	binding := bind(t, register(t, nil, echo("order", registry.Read)), registry.Selection{})
	parameters := string(binding.Lookup("order").Spec.Parameters)
	if !strings.Contains(parameters, `"required":["id"]`) || !strings.Contains(parameters, "The order's number") {
		t.Errorf("schema: %s", parameters)
	}
	want(t, dispatch(t.Context(), binding, registry.Scope{}, "order", `{"id":1152921504606846977}`), registry.OK, `{"id":1152921504606846977}`)
	want(t, dispatch(t.Context(), binding, registry.Scope{}, "order", `{"id":5.0}`), registry.OK, `{"id":5}`)
	repaired := dispatch(t.Context(), binding, registry.Scope{}, "order", `"{\"id\":\"5\"}"`)
	if want(t, repaired, registry.OK, `{"id":5}`); len(repaired.Execution.Repairs) != 2 {
		t.Errorf("repairs: %q", repaired.Execution.Repairs)
	}
}

func TestNoRepairRefusesWhatNeedsOne(t *testing.T) {
	r, err := registry.New([]registry.Tool{echo("order", registry.Read)}, registry.Options{NoRepair: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, arguments := range []string{`{"id":"5"}`, `{}{"id":5}`} {
		want(t, dispatch(t.Context(), bind(t, r, registry.Selection{}), registry.Scope{}, "order", arguments), registry.InvalidArguments, "did not run")
	}
}

func TestBadToolFailsAtRegistration(t *testing.T) {
	noObject := registry.Func("text", "", registry.Read, func(_ context.Context, text string) (string, error) { return text, nil })
	for message, tools := range map[string][]registry.Tool{
		"comes from both":         {echo("a", registry.Read), echo("a", registry.Read)},
		"a name has":              {echo("docs.search", registry.Read)},
		"tool search":             {echo(registry.SearchTool, registry.Read)},
		"must describe an object": {noObject},
		"needs Parameters":        {{Name: "bare"}},
	} {
		if _, err := registry.New(tools, registry.Options{}); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestBadRuleNamesItsSetting(t *testing.T) {
	tools := []registry.Tool{echo("order", registry.Read)}
	for message, rule := range map[string]registry.Rule{
		"0: add match":        {},
		"0.match:":            {Match: "ordr"},
		"0.effect:":           {Match: "order", Effect: "delete"},
		"0.approval:":         {Match: "order", Approval: "always"},
		"0.timeout:":          {Match: "order", Timeout: new(time.Duration(0))},
		"0.retries:":          {Match: "order", Retries: new(-1)},
		"0.inject.customer:":  {Match: "order", Inject: map[string]string{"customer": "email"}},
		"0.inject.custmer:":   {Match: "or*", Inject: map[string]string{"custmer": "user"}},
		"0.select:":           {Match: "order", Select: ".["},
		"0.max_result_bytes:": {Match: "order", MaxResultBytes: new(1)},
	} {
		if err := registry.CheckRules([]registry.Rule{rule}, tools, []string{"files_"}); err == nil || !strings.HasPrefix(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
	for _, glob := range []string{"files_write", "files_*", "fi*", "*_write"} {
		if err := registry.CheckRules([]registry.Rule{{Match: glob}}, tools, []string{"files_"}); err != nil {
			t.Errorf("%s may match a server's tool: %v", glob, err)
		}
	}
}

func TestApprovalDefaultsAndLaterRulesWin(t *testing.T) {
	imported := func(name string, effect registry.Effect) registry.Tool {
		tool := echo(name, effect)
		tool.Imported = true
		return tool
	}
	rules := []registry.Rule{{Match: "b_*", Approval: "required"}, {Match: "b_free", Approval: "never"}, {Match: "search", Effect: registry.Read}}
	r := register(t, rules, echo("declared", registry.Write), echo("b_read", registry.Read),
		imported("get", registry.Read), imported("put", registry.Idempotent), imported("post", ""), imported("b_free", ""), imported("search", ""))
	var waiting []string
	for _, entry := range r.Entries() {
		if entry.Policy.NeedsApproval {
			waiting = append(waiting, entry.Spec.Name)
		}
	}
	if !slices.Equal(waiting, []string{"b_read", "post", "put"}) {
		t.Errorf("need approval: %v", waiting)
	}
}

func TestInjectedArgumentIsHiddenAndCannotBeSet(t *testing.T) {
	open, err := schema.CompileParameters(jsontext.Value(`{"properties":{"id":{},"customer":{"type":"string"}},"required":["customer","id"]}`))
	if err != nil {
		t.Fatal(err)
	}
	tool := registry.Tool{Name: "order", Parameters: open, Run: func(_ context.Context, call registry.Call) (string, error) { return string(call.Args), nil }}
	binding := bind(t, register(t, []registry.Rule{{Match: "order", Inject: map[string]string{"customer": "user"}}}, tool), registry.Selection{})

	if shown := string(binding.Lookup("order").Spec.Parameters); shown != `{"properties":{"id":{}},"required":["id"]}` {
		t.Errorf("the model sees %s", shown)
	}
	const forged = `{"id":1,"customer":"bob","CUSTOMER":"bob","c\u0075sTomer":"bob"}`
	want(t, dispatch(t.Context(), binding, registry.Scope{User: `a"nn`}, "order", forged), registry.OK, `{"id":1,"customer":"a\"nn"}`)
	want(t, dispatch(t.Context(), binding, registry.Scope{}, "order", forged), registry.NotRun, "needs the request's user")
}

func TestBindingReachesOnlySelectedTools(t *testing.T) {
	r := register(t, []registry.Rule{{Match: "b_ask", Approval: "required"}},
		echo("a_read", registry.Read), echo("a_write", registry.Write), echo("b_read", registry.Read), echo("b_ask", registry.Read))
	for offered, selection := range map[string]registry.Selection{
		"a_read a_write b_ask b_read": {},
		"":                            {Requested: []string{}},
		"a_read":                      {Caller: []string{"a_*"}, Model: []string{"*_read"}},
		"a_write b_read":              {Requested: []string{"b_read", "?_write", "gone"}, Lenient: true},
		"a_read b_read":               {Unattended: true},
		"a_read a_write b_read":       {Unattended: true, Model: []string{"*"}},
	} {
		binding := bind(t, r, selection)
		if got := strings.Join(names(binding.Offer(nil, "")), " "); got != offered {
			t.Errorf("%+v offers %q, want %q", selection, got, offered)
		}
		if !strings.Contains(offered, "b_ask") {
			result := dispatch(t.Context(), binding, registry.Scope{}, "b_ask", `{"id":1}`)
			want(t, result, registry.UnknownTool, strings.ReplaceAll(offered, " ", ", "))
		}
	}
	want(t, dispatch(t.Context(), bind(t, r, registry.Selection{}), registry.Scope{}, "a.read", `{"id":1}`), registry.UnknownTool, `"a.read"`)
	_, err := r.Bind(registry.Selection{Caller: []string{"a_read"}, Requested: []string{"a_read", "b_read"}})
	if err == nil || err.Error() != `tools[1]: no tool matches "b_read"; the tools are: a_read` {
		t.Errorf("got %v", err)
	}
}

func TestLargeCatalogueOffersMatchesAndOnlyGrowsAtItsEnd(t *testing.T) {
	tools := []registry.Tool{echo("refund_payment", registry.Read), echo("refund_secret", registry.Read), echo("track_parcel", registry.Read)}
	for i := range 200 {
		tools = append(tools, echo(fmt.Sprintf("filler_%d", i), registry.Read))
	}
	binding := bind(t, register(t, nil, tools...), registry.Selection{Caller: []string{"filler_*", "refund_payment", "track_parcel"}})

	messages := []chat.Message{chat.NewMessage(chat.RoleUser, "I want a refund")}
	if got := names(binding.Offer(messages, "")); !slices.Equal(got, []string{registry.SearchTool, "refund_payment"}) {
		t.Errorf("offered %v", got)
	}
	found := dispatch(t.Context(), binding, registry.Scope{}, registry.SearchTool, `{"query":"secret parcel"}`)
	if strings.Contains(found.Text, "secret") {
		t.Errorf("found a tool outside the caller's rights: %s", found.Text)
	}
	search := chat.Draft{Role: chat.RoleAssistant, ToolCalls: []chat.ToolCall{{ID: "s", Name: registry.SearchTool}}}.Encode()
	forged := chat.Draft{Role: chat.RoleAssistant, ToolCalls: []chat.ToolCall{{ID: "f", Name: "refund_secret"}}}.Encode()
	messages = append(messages, search, chat.NewToolMessage("s", found.Text), forged)
	if got := names(binding.Offer(messages, "filler_7")); !slices.Equal(got, []string{registry.SearchTool, "refund_payment", "track_parcel", "filler_7"}) {
		t.Errorf("offered %v", got)
	}
}
