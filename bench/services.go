package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"toolchat/bench/internal/script"
)

// lookUp is a call that asks a made-up tool for a record of about size bytes.
func lookUp(tool string, size int) script.Call {
	return script.Call{Name: tool, Arguments: fmt.Sprintf(`{"id":"%d"}`, size), Result: fmt.Sprintf("record of %d", size)}
}

// record is every made-up tool's result. Its id is its size.
func record(id string) string {
	size, _ := strconv.Atoi(id) // Any other id gets an empty record.
	row := script.JSON(script.Object{"status": "open", "notes": script.Prose(1, 200)}) + ","
	return `{"title":"record of ` + id + `","rows":[` + strings.Repeat(row, size/len(row)) + `{}]}`
}

// serveRecord is the service behind HTTP and OpenAPI tools.
func serveRecord(w http.ResponseWriter, r *http.Request) {
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		return
	}
	if wait, err := time.ParseDuration(r.URL.Query().Get("wait")); err == nil {
		time.Sleep(wait)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, record(r.PathValue("id")))
}

// mcpServer offers count made-up tools.
func mcpServer(count int) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "records", Version: "1"}, nil)
	for i := range count {
		description, parameters := script.Tool(i)
		server.AddTool(
			&mcp.Tool{Name: script.ToolName(i), Description: description, InputSchema: parameters, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				text := record(gjson.GetBytes(call.Params.Arguments, "id").Str)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
			})
	}
	return server
}

// mcpHandler serves as many tools as its path says.
func mcpHandler() http.Handler {
	servers := map[string]*mcp.Server{}
	var mu sync.Mutex
	return mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		mu.Lock()
		defer mu.Unlock()
		name := r.PathValue("count")
		if count, err := strconv.Atoi(name); err == nil && servers[name] == nil {
			servers[name] = mcpServer(count)
		}
		return servers[name]
	}, nil)
}
