import { parse } from "./json.js";

/**
 * Yields a reply's server-sent events. EventSource can neither post nor send a key.
 * @param {Response} response
 * @returns {AsyncGenerator<{name: string, data: unknown}>}
 */
export async function* readEvents(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let name = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice("event:".length).trim();
      else if (line.startsWith("data:")) yield { name, data: parse(line.slice("data:".length)) };
    }
  }
}
