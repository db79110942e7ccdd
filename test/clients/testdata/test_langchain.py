"""LangChain. A user message is the model's script: see obey in script_test.go."""

import functools
import operator

import openai
import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_messages
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

client = openai.OpenAI()
model = ChatOpenAI(model="plain", base_url=str(client.base_url), stream_usage=True)


@tool
def locate(who: str) -> str:
    """Says where somebody is."""
    return f"{who} in Paris"


def invoke(runnable, messages):
    return runnable.invoke(messages)


def stream(runnable, messages):
    return functools.reduce(operator.add, runnable.stream(messages))


@pytest.mark.parametrize("ask", [invoke, stream])
@pytest.mark.parametrize(
    ("script", "answer", "tokens"),
    [
        ("calculate, answer", "Results: 56088", 30),
        ("locate+calculate+locate, answer", "Results: me in Paris and me in Paris", 15),
        ("locate, calculate, answer", "Results: me in Paris and 56088", 30),
    ],
)
def test_the_tool_loop(ask, script, answer, tokens):
    bound, tool_map, messages = model.bind_tools([locate]), {"locate": locate}, [HumanMessage(script)]
    while (reply := ask(bound, messages)).tool_calls:
        messages.append(reply)
        for call in reply.tool_calls:
            result = tool_map[call["name"]].invoke(call["args"])
            messages.append(ToolMessage(result, tool_call_id=call["id"], name=call["name"]))
    assert (reply.content, reply.usage_metadata["total_tokens"]) == (answer, tokens)


def test_structured_output():
    class Product(BaseModel):
        product: int

    assert model.with_structured_output(Product).invoke("calculate, json") == Product(product=56088)


def test_a_transcript_converts_and_goes_on():
    question = {"role": "user", "content": "calculate, answer"}
    run = client.post("/chat", cast_to=object, body={"model": "plain", "messages": [question]})

    messages = convert_to_messages(run["messages"])

    assert [type(message) for message in messages] == [HumanMessage, AIMessage, ToolMessage, AIMessage]
    call = messages[1].tool_calls[0]
    assert (call["name"], call["args"]) == ("calculate", {"expression": "123 * 456"})
    assert (messages[2].tool_call_id, messages[2].content) == (call["id"], "56088")
    assert model.invoke([*messages, HumanMessage("list")]).content == "calculate"
