import { curl } from "../core/curl.js";
import { el, fill, summary } from "../core/dom.js";
import { parseOrKeep } from "../core/json.js";
import { copyButton } from "../shell/copy.js";
import { textOf } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { Card } from "./card.js";
import { outcomeNotices, usageLine } from "./outcome.js";
import { timeline } from "./timeline.js";

/** @import { Child } from "../core/dom.js" */

/** One question and all that followed it, from a stream's events or from a transcript. */
export class Turn {
  #parts = el("div", "parts");
  #ending = el("div", "parts");
  element = el("article", "turn", this.#parts, this.#ending);
  /** @type {Map<string, Markdown>} By kind and step. */
  #texts = new Map();
  /** @type {Map<string, Card>} */
  #cards = new Map();
  /** The text of steps up to this one is on the page in full, should a stream repeat it. */
  #wholeSteps = 0;
  #request;

  /**
   * @param {Message[]} messages
   * @param {JsonObject} [request] The body that began the turn, if this page sent it.
   */
  constructor(messages, request) {
    this.#request = request;
    let step = 0;
    for (const message of messages) {
      const text = textOf(message);
      if (message.role === "assistant") {
        this.#write("reasoning", ++step, message.reasoning_content || message.reasoning || "");
        this.#write("text", step, text);
        for (const { id, function: call } of message.tool_calls ?? []) {
          this.#card({ tool_call_id: id, name: call.name, args: parseOrKeep(call.arguments ?? "{}") });
        }
      } else if (message.role === "tool") {
        this.#cards.get(message.tool_call_id ?? "")?.finish(text);
      } else if (message.role === "user") {
        this.#parts.before(el("div", { className: "asked", dir: "auto" }, el("span", "unseen", "User: "), text));
      } else {
        this.#parts.before(el("details", "folded", summary(`Instructions (${message.role})`), el("pre", "value", text)));
      }
    }
    this.#flush();
  }

  /** Shows that the run is going on. */
  begin() {
    for (const card of this.#cards.values()) if (!card.finished) card.show("running");
    fill(this.#ending, [el("div", { className: "working", role: "img", ariaLabel: "Working" }, el("i"), el("i"), el("i"))]);
  }

  /** Forgets the answer so far, ahead of a stream that starts from the beginning. */
  clear() {
    this.#parts.replaceChildren();
    this.#texts.clear();
    this.#cards.clear();
    this.#wholeSteps = 0;
  }

  /**
   * @param {string} name
   * @param {unknown} data
   */
  apply(name, data) {
    if (name === "text" || name === "reasoning") {
      const { step, text } = /** @type {{step: number, text: string}} */ (data);
      if (step > this.#wholeSteps) this.#write(name, step, text);
    } else if (name === "tool_call") {
      this.#card(/** @type {ToolCall} */ (data));
    } else if (name === "tool_result") {
      const { message, execution } = /** @type {Invocation} */ (data);
      this.#card(execution).finish(textOf(message), execution);
    }
  }

  /**
   * Shows a run that has ended or paused.
   * @param {Run} run
   * @param {{retry?: Child, question?: Child}} [controls]
   */
  finish(run, { retry, question } = {}) {
    this.#wholeSteps = run.steps.length;
    const last = run.messages.at(-1);
    if (last?.refusal && !this.#texts.has(`text ${run.steps.length}`)) this.#write("text", run.steps.length, last.refusal);
    const results = new Map(run.messages.map((message) => [message.tool_call_id, message]));
    for (const execution of run.executions) {
      const message = results.get(execution.tool_call_id);
      if (message) this.#cards.get(execution.tool_call_id)?.finish(textOf(message), execution);
    }
    this.#end("waiting", [question, ...outcomeNotices(run, retry), run.steps.length > 0 && timeline(run)], run);
  }

  /**
   * Shows a turn whose end is not known.
   * @param {Child} reason
   */
  interrupt(reason) {
    this.#end("outcome_unknown", [reason]);
  }

  /**
   * @param {string} status For the calls that have no result.
   * @param {Child[]} children
   * @param {Run} [run]
   */
  #end(status, children, run) {
    this.#flush();
    for (const card of this.#cards.values()) if (!card.finished) card.show(status);
    const request = this.#request;
    const footer = el(
      "footer",
      {},
      run && usageLine(run),
      run?.output && copyButton("Copy answer", "sheets", () => run.output),
      request && copyButton("Copy as curl", "prompt-sign", () => curl("v1/chat", request)),
    );
    fill(this.#ending, [...children, footer]);
  }

  /**
   * @param {"text" | "reasoning"} kind
   * @param {number} step
   * @param {string} text
   */
  #write(kind, step, text) {
    if (!text) return;
    let markdown = this.#texts.get(`${kind} ${step}`);
    if (!markdown) {
      this.#texts.set(`${kind} ${step}`, (markdown = new Markdown()));
      this.#parts.append(kind === "text" ? markdown.element : el("details", "folded", summary("Reasoning"), markdown.element));
    }
    markdown.append(text);
  }

  #flush() {
    for (const markdown of this.#texts.values()) markdown.flush();
  }

  /** @param {ToolCall} call */
  #card(call) {
    let card = this.#cards.get(call.tool_call_id);
    if (!card) {
      this.#cards.set(call.tool_call_id, (card = new Card(call)));
      this.#parts.append(card.element);
    }
    return card;
  }
}
