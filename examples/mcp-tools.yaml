# The tools of an MCP server, which reads toolchat's manual. It needs Node.js.
#
#   toolchat --config examples/mcp-tools.yaml
#   curl localhost:8080/v1/chat -d '{"messages": [{"role": "user", "content": "What does SIGHUP do?"}]}'
system: You answer from the Markdown files in ${workspaceFolder}/../docs. Read them before you answer.

tools:
  builtin: []
  # As pasted from Claude Desktop, with `include` added.
  mcp: {
    "mcpServers": {
      "manual": {
        "command": "npx",
        "args": ["-y", "@modelcontextprotocol/server-filesystem", "../docs"],
        "include": ["list_directory", "read_text_file", "edit_file"]
      }
    }
  }
  policy:
    # The server marks two of them as read-only. edit_file waits for approval.
    - {match: "manual_*", timeout: 10s}
