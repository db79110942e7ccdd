import { el, fill, summary } from "../core/dom.js";
import { count, duration, words } from "../text/format.js";
import { preview, resultOf, resultView, valueView } from "../text/value.js";

/** @type {Record<string, string | undefined>} */
const tones = {
  ok: "good",
  running: "busy",
  waiting: "warn",
  outcome_unknown: "warn",
  done: "plain",
  denied: "plain",
  not_run: "plain",
  cancelled: "plain",
};

/** @param {string} status An execution's, or one of the card's own: "running", "waiting", "done". */
export const toneOf = (status) => tones[status] ?? "bad";

/** One tool call: a line that opens to its arguments and result. */
export class Card {
  #call;
  /** @type {unknown} */
  #result;
  /** @type {Execution | undefined} */
  #execution;
  #head = summary();
  #body = el("div", "card-body");
  element = el("details", { className: "card", ontoggle: () => this.#drawBody() }, this.#head, this.#body);

  /** @param {ToolCall} call */
  constructor(call) {
    this.#call = call;
    this.show("running");
  }

  /**
   * @param {string} result
   * @param {Execution} [execution] A transcript by itself has none.
   */
  finish(result, execution) {
    if (this.#execution) return;
    this.#result = resultOf(result);
    this.#execution = execution;
    this.#call = execution ?? this.#call;
    this.show(execution?.status ?? "done");
    this.#drawBody();
  }

  get finished() {
    return this.#result !== undefined;
  }

  /** @param {string} status */
  show(status) {
    fill(this.#head, [
      this.#head.firstChild,
      el("code", "tool clipped", this.#call.name),
      el("span", "arguments clipped", preview(this.#call.args)),
      this.#execution && el("span", "time", duration(this.#execution.duration_ms)),
      el("span", `pill ${toneOf(status)}`, words(status)),
      Boolean(this.#result) && el("span", "outcome clipped", preview(this.#result)),
    ]);
  }

  /** A closed card has no body, which keeps long conversations light. */
  #drawBody() {
    if (!this.element.open) return;
    const result = this.#result === undefined ? undefined : Object.assign(resultView(this.#result), { tabIndex: 0 });
    fill(this.#body, [
      el("div", {}, el("h3", "eyebrow", "Arguments"), valueView(this.#call.args)),
      result && el("div", "result", el("h3", "eyebrow", "Result"), result),
      ...remarks(this.#execution).map((remark) => remark && el("p", "muted", remark)),
    ]);
  }
}

/** @param {Execution} [execution] */
function remarks(execution) {
  if (!execution) return [];
  const { approval, attempts, repairs, status, truncated } = execution;
  return [
    approval && `${approval.approved ? "Approved" : "Denied"} by ${approval.decided_by}${approval.reason ? `: ${approval.reason}` : "."}`,
    status === "outcome_unknown" && "The call was sent and its end was not seen. Check whether it took effect before you repeat it.",
    attempts > 1 && `It took ${count(attempts, "attempt")}.`,
    repairs?.length ? `Mended in the model’s call: ${repairs.join("; ")}` : undefined,
    truncated && "The model got only the head and tail of the result.",
  ];
}
