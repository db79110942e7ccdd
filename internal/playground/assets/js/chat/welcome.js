import { el } from "../core/dom.js";
import { emptyState } from "../shell/notice.js";

/** Questions that show off the built-in tools, each with the tools that it needs. */
const examples = [
  { question: "Is it warmer in Paris or in Tokyo right now?", needs: ["get_weather"] },
  { question: "What is 17.5% of 2,348, plus 2 to the power of 20?", needs: ["calculate"] },
  { question: "Look up the height of Mount Fuji, and convert it to feet.", needs: ["search_web", "calculate"] },
  { question: "Which tools do you have, and what can you do with them?", needs: [] },
];

/**
 * @param {Tool[]} tools
 * @param {(question: string) => void} ask
 */
export function welcome(tools, ask) {
  const buttons = examples
    .filter(({ needs }) => needs.every((name) => tools.some((tool) => tool.name === name)))
    .map(({ question, needs }) =>
      el("button", { type: "button", onclick: () => ask(question) }, question, el("code", "muted", needs.join(" + ") || "no tool needed")),
    );
  const text = "The model picks its tools, the service runs them, and you see every call.";
  return emptyState("bubble", "What shall we find out?", text, el("div", "examples", ...buttons));
}
