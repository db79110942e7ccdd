"""An MCP server on the official Python SDK. With a port as its argument it serves HTTP."""

import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("orders")
READ = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ)
def following(order: int) -> dict[str, int]:
    """Give the id after an order's."""
    return {"order": order + 1}


@server.tool(annotations=READ)
def colours() -> list[str]:
    """List the colours on sale."""
    print("a log line on stdout", flush=True)
    return ["red", "green"]


@server.tool()
def refund(order: int) -> str:
    """Refund an order."""
    raise ToolError(f"order {order} was already refunded")


@server.tool()
def crash() -> str:
    """Exit in the middle of the call."""
    os._exit(3)


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
