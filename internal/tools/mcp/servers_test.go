package mcp

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// sdkServer is a well-behaved server.
func sdkServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, read bool, properties object, run func(*sdk.CallToolRequest) string) {
		tool := &sdk.Tool{Name: name, InputSchema: object{"type": "object", "properties": properties}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: read}}
		server.AddTool(tool, func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(request)}}}, nil
		})
	}
	echo := func(request *sdk.CallToolRequest) string { return string(request.Params.Arguments) }
	add("echo", true, object{}, echo)
	add("write", false, object{}, echo)
	add("meta", true, object{}, func(request *sdk.CallToolRequest) string { return fmt.Sprint(request.Params.Meta["traceparent"]) })
	add("route", true, object{"region": object{"type": "string", "x-mcp-header": "Region"}}, echo)
	add("grow", false, object{}, func(*sdk.CallToolRequest) string {
		for i := range 20 {
			add("new"+strconv.Itoa(i), true, object{}, echo)
		}
		return "grown"
	})
	return server
}

func note(event string) {
	journal, _ := os.OpenFile("journal", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	defer journal.Close()
	fmt.Fprintf(journal, "<%s>", event)
}

const initialized = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}},"serverInfo":{"name":"script","version":"1"}}`

func textResult(text string) string {
	return `{"content":[{"type":"text","text":` + strconv.Quote(text) + `}]}`
}

func toolList(names ...string) string {
	for i, name := range names {
		names[i] = `{"name":"` + name + `","inputSchema":{"type":"object"}}`
	}
	return "[" + strings.Join(names, ",") + "]"
}

// serveScript is a stdio server of the previous revision, with a quirk.
func serveScript(quirk string) {
	note("start")
	if _, err := os.Stat("broken"); err == nil {
		fmt.Fprintln(os.Stderr, "cannot log in with", os.Getenv("API_TOKEN"))
		os.Exit(7)
	}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 8<<20)
	for lines.Scan() {
		request := gjson.Parse(lines.Text())
		answer := func(member, value string) {
			fmt.Printf(`{"%s":%s,"jsonrpc":"2.0","id":%s}`+"\r\n", member, value, request.Get("id").Raw)
		}
		method := request.Get("method").Str
		note(method)
		if quirk == "noisy" {
			fmt.Fprint(os.Stderr, strings.Repeat("stderr-text ", 20_000))
			fmt.Printf("\uFEFFserver ready\n\n{\"level\":\"info\"}\n[1,2]\n{broken\nreceived %s\nworking...", request.Raw)
		}
		switch {
		case quirk == "mute", !request.Get("id").Exists():
		case method == "server/discover" && quirk == "exits on discover":
			return
		case method == "server/discover" && quirk == "ignores discover":
		case method == "initialize":
			answer("result", initialized)
		case method == methodList:
			answer("result", `{"tools":`+toolList("pid", "env", "cwd", "die", "freeze", "slow", "size", "reject", "busy")+`}`)
		case method == methodCall:
			callScript(request, answer)
		default:
			fmt.Println()
			answer("error", `{"code":-32601,"message":"unknown"}`)
		}
	}
}

func callScript(request gjson.Result, answer func(member, value string)) {
	params := request.Get("params")
	note(params.Get("name").Str)
	switch params.Get("name").Str {
	case "pid":
		answer("result", textResult(strconv.Itoa(os.Getpid())))
	case "env":
		answer("result", textResult(strings.Join(os.Environ(), "\n")))
	case "cwd":
		dir, _ := os.Getwd()
		answer("result", textResult(dir))
	case "size":
		fmt.Print(`{"result":{"content":[{"type":"text","text":"`)
		chunk := strings.Repeat("x", 1<<20)
		for left := int(params.Get("arguments.bytes").Int()); left > 0; left -= len(chunk) {
			_, _ = os.Stdout.WriteString(chunk[:min(left, len(chunk))])
		}
		fmt.Printf(`end"}]},"jsonrpc":"2.0","id":%s}`+"\n", request.Get("id").Raw)
	case "reject":
		answer("error", `{"code":-32602,"message":"no such row"}`)
	case "die":
		os.Exit(3)
	case "freeze":
		time.Sleep(time.Minute)
	case "busy":
		for _, err := os.Stat("released"); err != nil; _, err = os.Stat("released") {
			time.Sleep(time.Millisecond)
		}
		answer("result", textResult("done"))
	case "slow": // Never answered, while the server goes on.
	}
}
