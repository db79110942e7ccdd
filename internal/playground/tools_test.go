//go:build external

package playground_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"toolchat/internal/app/apptest"
	"toolchat/internal/registry"
	"toolchat/internal/schema"
)

func TestToolIsTriedFromItsSchema(t *testing.T) {
	parameters, err := schema.CompileParameters([]byte(`{"type": "object", "required": ["order"], "properties": {
		"order": {"type": "integer", "description": "The order's id."}, "note": {"type": "string"}, "gift": {"type": "boolean"},
		"speed": {"type": "string", "enum": ["slow", "fast"]}, "items": {"type": "array", "items": {"type": "integer"}}}}`))
	must(t, err)
	tools, _ := refundTool()
	tools = append(tools, registry.Tool{Name: "ship", Description: "Ships an order.", Source: "builtin", Parameters: parameters,
		Run: func(_ context.Context, call registry.Call) (string, error) { return "Got " + string(call.Args), nil }})
	b := open(t, apptest.Start(t, apptest.Options{Tools: tools, Config: refundsNeedApproval}).URL, "/#/tools")
	b.click(".tool-row", "refund")
	b.sees(".notice", "needs approval")

	b.click(".tool-row", "ship")
	b.write("[data-argument=order]", "twelve")
	b.press(kb.Enter)
	b.sees("[data-argument=order]:invalid", "")
	b.write("[data-argument=order]", "9007199254740993")
	b.write("[data-argument=note]", "42")
	b.write("[data-argument=items]", "[18446744073709551615]")
	b.choose("[data-argument=gift]", "false")
	b.choose("[data-argument=speed]", "fast")
	b.click("button", "Run")
	const arguments = `{"order":9007199254740993,"note":"42","gift":false,"speed":"fast","items":[18446744073709551615]}`
	b.sees(".result", "Got "+arguments)
	if command := b.copy("Copy as curl"); !strings.Contains(command, arguments) || strings.Contains(command, "Authorization") {
		t.Errorf("the command is %s", command)
	}
	b.inspect("tools")

	b.click(".check", "Write JSON")
	b.write(".trial .fields > textarea", `{"note": "no order"}`)
	b.click("button", "Run")
	b.sees(".pill.bad", "invalid arguments")
}

func TestTenThousandToolsAreSearchedAndChosen(t *testing.T) {
	tools, _ := refundTool()
	for i := 1; i < 10_000; i++ {
		tool := tools[0]
		tool.Name, tool.Description = fmt.Sprintf("shop%04d_refund", i), fmt.Sprintf("Refunds an order of the shop in town %d.", i)
		tools = append(tools, tool)
	}
	model := echoModel(t)
	b := open(t, apptest.Start(t, apptest.Options{Provider: model.URL, Tools: tools, Config: "tools: {builtin: []}"}).URL, "/")
	b.click("#pick", "")
	b.sees("#picker .total", "10,000 tools")
	b.counts("#picker .tool-row", 100)
	b.click("#picker button", "Show more")
	b.counts("#picker .tool-row", 200)
	b.click("#pick-matches", "")
	b.sees("#picker-fault", "256 tools at most")

	b.write("#picker [type=search]", "TOWN shop987")
	b.sees("#picker .total", "10 of 10,000")
	b.click("#pick-matches", "")
	b.click("#picker .tool-row", "shop9870")
	b.click("#picker button", "Done")
	b.ask("Hello")
	b.sees(".usage", "")
	if names := model.Requests()[0].ToolNames; len(names) != 9 || names[0] != "shop9871_refund" {
		t.Errorf("the model got %v", names)
	}
}
