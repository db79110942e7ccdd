"""OpenAI's Python SDK. A user message is the model's script: see obey in script_test.go."""

import os
import re
import urllib.request

import openai
import pytest
from pydantic import BaseModel

client = openai.OpenAI()
completions = client.chat.completions


class Locate(BaseModel):
    who: str


class Calculate(BaseModel):
    expression: str


class Product(BaseModel):
    product: int


LOCATE = openai.pydantic_function_tool(Locate, name="locate")


def user(script):
    return [{"role": "user", "content": script}]


def through_stream_helper(**request):
    with completions.stream(**request, stream_options={"include_usage": True}) as stream:
        return stream.get_final_completion()


WAYS = {"create": completions.create, "parse": completions.parse, "stream": through_stream_helper}


@pytest.fixture(params=WAYS)
def complete(request):
    return WAYS[request.param]


def saves():
    url = os.environ["OPENAI_BASE_URL"].removesuffix("/v1") + "/metrics"
    with urllib.request.urlopen(urllib.request.Request(url, headers=client.auth_headers)) as reply:
        return sum(map(int, re.findall(r'executions_total\{status="ok",tool="save"\} (\d+)', reply.read().decode())))


def answer_calls(complete, model, script, tool):
    """Returns the client's calls, and the answer that follows their results."""
    messages = user(script)
    choice = complete(model=model, messages=messages, tools=[tool]).choices[0]
    assert choice.finish_reason == "tool_calls"
    calls = choice.message.tool_calls
    messages += [choice.message, *({"role": "tool", "tool_call_id": call.id, "content": "mine"} for call in calls)]
    answer = complete(model=model, messages=messages, tools=[tool]).choices[0].message.content
    return [(call.function.name, call.function.arguments) for call in calls], answer


def test_models():
    assert [model.id for model in client.models.list()] == ["clerk", "plain", "reasoner"]


def test_server_tools_run_unseen(complete):
    reply = complete(model="plain", messages=user("calculate, answer"))
    choice = reply.choices[0]
    assert (choice.message.content, choice.finish_reason, reply.model) == ("Results: 56088", "stop", "plain")
    assert not choice.message.tool_calls
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens, reply.usage.total_tokens) == (20, 10, 30)


def test_text_comes_in_pieces():
    chunks = completions.create(model="plain", messages=user("calculate, answer"), stream=True)
    assert [text for chunk in chunks if (text := chunk.choices[0].delta.content)] == ["Results: ", "56088"]


@pytest.mark.parametrize(("model", "offered"), [("plain", "calculate"), ("clerk", "calculate save")])
def test_writes_are_bound_only_by_name(complete, model, offered):
    assert complete(model=model, messages=user("list")).choices[0].message.content == offered


def test_a_mixed_reply_returns_the_clients_calls(complete):
    before = saves()
    calls, answer = answer_calls(complete, "clerk", "locate+save+locate, answer", LOCATE)
    assert calls == [("locate", '{"who":"me"}')] * 2
    assert (answer, saves()) == ("Results: mine and mine", before)


def test_a_client_tool_shadows_the_servers(complete):
    tool = openai.pydantic_function_tool(Calculate, name="calculate")
    assert answer_calls(complete, "plain", "calculate, answer", tool)[1] == "Results: mine"


@pytest.mark.parametrize(("model", "state"), [("plain", "signature reasoning details blocks"), ("reasoner", "items")])
def test_state_survives_the_echo(complete, model, state):
    assert answer_calls(complete, model, "signed locate+locate, state", LOCATE)[1] == state


@pytest.mark.parametrize("parse", [completions.parse, through_stream_helper])
def test_helpers_parse_answers_and_arguments(parse):
    reply = parse(model="plain", messages=user("calculate, json"), response_format=Product)
    assert reply.choices[0].message.parsed == Product(product=56088)
    reply = parse(model="plain", messages=user("locate"), tools=[LOCATE])
    assert reply.choices[0].message.tool_calls[0].function.parsed_arguments == Locate(who="me")


def test_refusals_become_the_sdks_errors(complete):
    with pytest.raises(openai.NotFoundError) as caught:
        complete(model="nobody", messages=user("answer"))
    assert caught.value.code == "model_not_found"
    with pytest.raises(openai.BadRequestError) as caught:
        complete(model="plain", messages=user("answer"), n=2)
    assert (caught.value.param, caught.value.type) == ("n", "invalid_request_error")
    assert caught.value.request_id


def test_a_wrong_key():
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_a_broken_stream_raises():
    with pytest.raises(openai.APIError, match="The model broke"):
        through_stream_helper(model="plain", messages=user("muse, fail"))


@pytest.mark.parametrize(("tool", "retries", "writes"), [("calculate", "2", 0), ("save", "0", 1)])
def test_the_sdk_retries_only_if_nothing_was_written(complete, tool, retries, writes):
    before = saves()
    with pytest.raises(openai.InternalServerError) as caught:
        complete(model="clerk", messages=user(f"{tool}, fail"))
    assert caught.value.request.headers["x-stainless-retry-count"] == retries
    assert saves() - before == writes
