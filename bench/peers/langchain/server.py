"""The benchmark's tool loop on LangChain: ChatOpenAI.bind_tools behind FastAPI."""

import json
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx2
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from langchain_core.messages import BaseMessage, convert_to_messages, convert_to_openai_messages
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

MAX_STEPS = 10


async def multiply(expression: str) -> str:
    """Multiplies two whole numbers, which is all that the scripts ask for."""
    a, b = expression.split(" * ")
    return str(int(a) * int(b))


def make_tool(name: str, description: str, parameters: dict[str, Any]) -> Any:
    return StructuredTool(name=name, description=description, args_schema=parameters, coroutine=multiply)


tools = [make_tool(**entry["function"]) for entry in json.loads(Path(os.environ["TOOLS_FILE"]).read_text())]
tool_map = {tool.name: tool for tool in tools}
# The default pool of 1,000 connections is too small for the hold workload.
pool = httpx2.AsyncClient(limits=httpx2.Limits(max_connections=4096, max_keepalive_connections=100), timeout=600)
model = ChatOpenAI(model="scripted", http_async_client=pool).bind_tools(tools)


async def run(messages: list[BaseMessage], stream: bool) -> AsyncIterator[str]:
    """Adds to messages until the model answers. With stream, yields the text as it comes."""
    for _ in range(MAX_STEPS):
        reply: Any = None
        if stream:
            async for chunk in model.astream(messages):
                reply = chunk if reply is None else reply + chunk
                if chunk.text:
                    yield chunk.text
        else:
            reply = await model.ainvoke(messages)
        messages.append(reply)
        if not reply.tool_calls:
            return
        for call in reply.tool_calls:
            messages.append(await tool_map[call["name"]].ainvoke(call))


def encode_run(history: list[dict[str, Any]], messages: list[BaseMessage]) -> str:
    added = convert_to_openai_messages(messages[len(history) :])
    return json.dumps({"output": messages[-1].text, "messages": history + added})


async def chat(request: Request) -> Response:
    body = await request.json()
    history, messages = body["messages"], convert_to_messages(body["messages"])

    async def events() -> AsyncIterator[str]:
        async for text in run(messages, stream=True):
            yield f"event: text\ndata: {json.dumps({'text': text})}\n\n"
        yield f"event: done\ndata: {encode_run(history, messages)}\n\n"

    if body["stream"]:
        return StreamingResponse(events(), media_type="text/event-stream")
    async for _ in run(messages, stream=False):
        pass
    return Response(encode_run(history, messages), media_type="application/json")


async def health() -> Response:
    return Response()


app = FastAPI()
app.add_api_route("/v1/chat", chat, methods=["POST"])
app.add_api_route("/healthz", health)
# The load keeps its connections while the other servers take their turns.
uvicorn.run(app, port=int(os.environ["PORT"]), access_log=False, backlog=4096, timeout_keep_alive=120)
