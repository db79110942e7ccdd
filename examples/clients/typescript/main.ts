// Talks to toolchat through a generated client: see docs/clients.md.

import { ChatApi, Configuration, type Message, ProblemFromJSON, ResponseError, RunsApi } from "./generated";

async function main(): Promise<void> {
  const configuration = new Configuration({
    basePath: process.env.TOOLCHAT_URL ?? "http://localhost:8080",
    accessToken: process.env.TOOLCHAT_API_KEY,
  });
  const chat = new ChatApi(configuration);
  const runs = new RunsApi(configuration);

  let run = await chat.chat({ chatRequest: { messages: [{ role: "user", content: "What is 123 * 456?" }] } });
  console.log(run.output);

  // The transcript goes back as it came, with the provider's state in it.
  const messages: Message[] = [...run.messages, { role: "user", content: "And the weather in Paris?" }];
  run = await chat.chat({ chatRequest: { messages } });
  while (run.status === "requires_action") {
    for (const call of run.pending) console.log("Approving", call.name);
    const decisions = run.pending.map(({ toolCallId }) => ({ toolCallId, approve: true }));
    run = await runs.decideApprovals({ id: run.id, approvalRequest: { decisions } });
  }
  console.log(run.output);

  try {
    await chat.chat({ chatRequest: { messages, tools: ["no_such_tool"] } });
  } catch (error) {
    if (!(error instanceof ResponseError)) throw error;
    const problem = ProblemFromJSON(await error.response.json());
    console.log(problem.status, problem.code, problem.field);
  }
}

void main();
