// The benchmark's tool loop on the Vercel AI SDK: generateText and streamText behind node:http.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { openai } from "@ai-sdk/openai";
import { generateText, isStepCount, jsonSchema, streamText, tool } from "ai";

/** @import { ServerResponse } from "node:http" */
/** @import { JSONSchema7, ModelMessage } from "ai" */

/**
 * A message in OpenAI's format, which all servers in the benchmark take and return.
 * @typedef {{ id: string, type: "function", function: { name: string, arguments: string } }} Call
 * @typedef {{ role: "system" | "user", content: string }
 *   | { role: "assistant", content: string | null, tool_calls?: Call[] }
 *   | { role: "tool", content: string, tool_call_id: string }} Message
 * @typedef {{ model: string, stream: boolean, messages: Message[] }} ChatRequest
 */

/** @type {{ function: { name: string, description: string, parameters: JSONSchema7 } }[]} */
const definitions = JSON.parse(readFileSync(process.env.TOOLS_FILE ?? "", "utf8"));

const tools = Object.fromEntries(
  definitions.map(({ function: { name, description, parameters } }) => {
    /** @type {import("ai").Schema<{ expression: string }>} */
    const inputSchema = jsonSchema(parameters);
    return [name, tool({ description, inputSchema, execute: multiply })];
  }),
);

/**
 * Multiplies two whole numbers, which is all that the scripts ask for.
 * @param {{ expression: string }} input
 * @returns {Promise<string>}
 */
async function multiply({ expression }) {
  const [a, b] = expression.split(" * ");
  return String(Number(a) * Number(b));
}

/**
 * @param {Message[]} messages
 * @returns {ModelMessage[]}
 */
function toModelMessages(messages) {
  /** @type {Map<string, string>} */
  const names = new Map();
  return messages.map((message) => {
    if (message.role === "tool") {
      const { tool_call_id: toolCallId, content: value } = message;
      const toolName = names.get(toolCallId) ?? "";
      return { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output: { type: "text", value } }] };
    }
    if (message.role !== "assistant") return message;
    const content = message.tool_calls?.map(({ id, function: call }) => {
      names.set(id, call.name);
      return /** @type {const} */ ({ type: "tool-call", toolCallId: id, toolName: call.name, input: JSON.parse(call.arguments) });
    });
    return { role: "assistant", content: content ?? message.content ?? "" };
  });
}

/**
 * @param {Message[]} history
 * @param {import("ai").StepResult<typeof tools>[]} steps
 * @returns {string} the run as JSON
 */
function encodeRun(history, steps) {
  const added = steps.flatMap((step) => [
    {
      role: "assistant",
      content: step.text,
      tool_calls: step.toolCalls.map((call) => ({
        id: call.toolCallId,
        type: "function",
        function: { name: call.toolName, arguments: JSON.stringify(call.input) },
      })),
    },
    ...step.toolResults.map((result) => ({ role: "tool", tool_call_id: result.toolCallId, content: result.output })),
  ]);
  return JSON.stringify({ output: steps.at(-1)?.text, messages: [...history, ...added] });
}

/**
 * @param {ChatRequest} request
 * @param {ServerResponse} response
 * @returns {Promise<void>}
 */
async function chat({ model, stream, messages }, response) {
  const settings = {
    model: openai.chat(model),
    messages: toModelMessages(messages),
    allowSystemInMessages: true,
    tools,
    stopWhen: isStepCount(10),
  };
  if (!stream) {
    const { steps } = await generateText(settings);
    response.setHeader("Content-Type", "application/json").end(encodeRun(messages, steps));
    return;
  }
  const result = streamText(settings);
  response.setHeader("Content-Type", "text/event-stream");
  for await (const text of result.textStream) {
    response.write(`event: text\ndata: ${JSON.stringify({ text })}\n\n`);
  }
  response.end(`event: done\ndata: ${encodeRun(messages, await result.steps)}\n\n`);
}

// The load keeps its connections while the other servers take their turns.
createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
  if (request.method === "GET") response.end();
  else await chat(/** @type {ChatRequest} */ (await json(request)), response);
}).listen({ host: "127.0.0.1", port: Number(process.env.PORT), backlog: 4096 });
