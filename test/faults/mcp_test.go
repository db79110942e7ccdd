//go:build external

package faults

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ledgerVariable makes the test binary an MCP server that reports to the world at this URL.
const ledgerVariable = "FAULTS_LEDGER"

func serveStdio(ledgerURL string) {
	_ = mcpServer(ledgerURL, func() { os.Exit(1) }).Run(context.Background(), &mcp.StdioTransport{})
}

type connKey struct{}

// mcpHandler is an MCP server over HTTP. It hangs up by closing the call's connection.
func mcpHandler(ledgerURL string) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		conn, _ := r.Context().Value(connKey{}).(net.Conn)
		server := mcpServer(ledgerURL, func() { conn.Close() })
		options := &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}
		mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options).ServeHTTP(out, r)
	})
}

// mcpServer has the tools read and write, which pass each call on to the world and share its fate.
func mcpServer(ledgerURL string, hangUp func()) *mcp.Server {
	forward := func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		post, _ := http.NewRequestWithContext(ctx, http.MethodPost, ledgerURL+"/call", bytes.NewReader(request.Params.Arguments))
		post.Close = true
		response, err := http.DefaultClient.Do(post)
		if err != nil {
			if ctx.Err() == nil {
				hangUp()
			}
			return nil, err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, IsError: response.StatusCode != http.StatusOK}, err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "ledger"}, nil)
	for _, name := range []string{"read", "write"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: callSchema, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !isWrite(name)}}, forward)
	}
	return server
}
