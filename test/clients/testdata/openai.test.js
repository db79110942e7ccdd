// OpenAI's Node SDK. A user message is the model's script: see obey in script_test.go.

import assert from "node:assert/strict";
import process from "node:process";
import { describe, test } from "node:test";
import OpenAI from "openai";

let requests = 0;
const client = new OpenAI({
  fetch: (...args) => {
    requests++;
    return globalThis.fetch(...args);
  },
});
const completions = client.chat.completions;

const user = (content) => [{ role: "user", content }];
const object = (properties) => ({ type: "object", properties, required: Object.keys(properties), additionalProperties: false });
const tool = (name, argument) => ({
  type: "function",
  function: { name, strict: true, parameters: object({ [argument]: { type: "string" } }) },
});
const locate = tool("locate", "who");

const ways = {
  create: (request) => completions.create(request),
  parse: (request) => completions.parse(request),
  stream: (request) => completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion(),
};

async function saves() {
  const text = await client.get(process.env.OPENAI_BASE_URL.replace(/v1$/, "metrics"));
  return Number(text.match(/executions_total\{status="ok",tool="save"\} (\d+)/)?.[1] ?? 0);
}

for (const [way, complete] of Object.entries(ways)) {
  const messageOf = async (request) => (await complete(request)).choices[0].message;

  // Returns the client's calls, and the answer that follows their results.
  async function answerCalls(model, script, tool) {
    const request = { model, messages: user(script), tools: [tool] };
    const message = await messageOf(request);
    request.messages.push(message, ...message.tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "mine" })));
    return { calls: message.tool_calls.map((call) => call.function.arguments), answer: (await messageOf(request)).content };
  }

  describe(way, () => {
    test("server tools run unseen", async () => {
      const { choices, usage } = await complete({ model: "plain", messages: user("calculate, answer") });
      assert.deepEqual([choices[0].message.content, choices[0].finish_reason, usage.total_tokens], ["Results: 56088", "stop", 30]);
      assert.ok(!choices[0].message.tool_calls?.length);
    });

    test("writes are bound only by name", async () => {
      assert.equal((await messageOf({ model: "plain", messages: user("list") })).content, "calculate");
      assert.equal((await messageOf({ model: "clerk", messages: user("list") })).content, "calculate save");
    });

    test("a mixed reply returns the client's calls", async () => {
      const before = await saves();
      assert.deepEqual(await answerCalls("clerk", "locate+save+locate, answer", locate), {
        calls: ['{"who":"me"}', '{"who":"me"}'],
        answer: "Results: mine and mine",
      });
      assert.equal(await saves(), before);
    });

    test("a client tool shadows the server's", async () => {
      assert.equal((await answerCalls("plain", "calculate, answer", tool("calculate", "expression"))).answer, "Results: mine");
    });

    test("state survives the echo", async () => {
      assert.equal((await answerCalls("plain", "signed locate+locate, state", locate)).answer, "signature reasoning details blocks");
      assert.equal((await answerCalls("reasoner", "signed locate+locate, state", locate)).answer, "items");
    });

    test("refusals become the SDK's errors", async () => {
      await assert.rejects(complete({ model: "nobody", messages: user("answer") }), { status: 404, code: "model_not_found" });
      await assert.rejects(complete({ model: "plain", messages: user("answer"), n: 2 }), { status: 400, param: "n" });
    });

    test("the SDK retries only if nothing was written", async () => {
      const before = await saves();
      for (const [script, attempts] of Object.entries({ "calculate, fail": 3, "save, fail": 1 })) {
        requests = 0;
        await assert.rejects(complete({ model: "clerk", messages: user(script) }), OpenAI.InternalServerError);
        assert.equal(requests, attempts);
      }
      assert.equal(await saves(), before + 1);
    });
  });
}

test("helpers parse answers and arguments", async () => {
  const response_format = { type: "json_schema", json_schema: { name: "product", schema: object({ product: { type: "integer" } }) } };
  for (const parse of [ways.parse, ways.stream]) {
    const { choices } = await parse({ model: "plain", messages: user("calculate, json"), response_format, tools: [locate] });
    assert.deepEqual(choices[0].message.parsed, { product: 56088 });
    const asked = await parse({ model: "plain", messages: user("locate"), tools: [locate] });
    assert.deepEqual(asked.choices[0].message.tool_calls[0].function.parsed_arguments, { who: "me" });
  }
});

for (const stream of [false, true]) {
  const run = (script) =>
    completions.runTools({
      model: "plain",
      messages: user(script),
      stream,
      tools: [{ type: "function", function: { ...locate.function, parse: JSON.parse, function: ({ who }) => `${who} in Paris` } }],
    });

  test(`runTools runs the client's half of the loop (stream: ${stream})`, async () => {
    assert.equal(await run("locate, calculate, answer").finalContent(), "Results: me in Paris and 56088");
  });
}

test("text comes in pieces", async () => {
  const pieces = [];
  for await (const chunk of await completions.create({ model: "plain", messages: user("calculate, answer"), stream: true })) {
    pieces.push(chunk.choices[0].delta.content);
  }
  assert.deepEqual(pieces.filter(Boolean), ["Results: ", "56088"]);
});

test("a broken stream throws", () => assert.rejects(ways.stream({ model: "plain", messages: user("muse, fail") }), /The model broke/));

test("models", async () => {
  assert.deepEqual((await client.models.list()).data.map(({ id }) => id), ["clerk", "plain", "reasoner"]);
  await assert.rejects(client.withOptions({ apiKey: "wrong" }).models.list(), OpenAI.AuthenticationError);
});
