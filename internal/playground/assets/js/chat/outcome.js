// How a run ended, and what it cost.
import { el } from "../core/dom.js";
import { notice, problemNotice } from "../shell/notice.js";
import { count, words } from "../text/format.js";

/** @import { Child } from "../core/dom.js" */

/** @type {Record<string, string | undefined>} */
const earlyEnds = {
  max_steps: "It used all of its steps. Send another message to go on.",
  token_limit: "It used all the tokens that one run may.",
  deadline: "It reached the service’s time limit.",
  repeated_call: "The model kept making the same call.",
  length: "The model reached its limit of output.",
  content_filter: "The provider’s content filter stopped the answer.",
  refusal: "The model refused to answer.",
  empty: "The model wrote nothing.",
  invalid_output: "The answer does not fit the format that was asked for.",
};

/**
 * @param {Run} run
 * @param {Child} retry Offered if the failure may pass.
 * @returns {Child[]}
 */
export function outcomeNotices({ status, stop_reason = "", error, warnings }, retry) {
  const early = earlyEnds[stop_reason] ?? (status === "incomplete" && `It stopped for this reason: ${words(stop_reason)}.`);
  return [
    error && problemNotice(error, "The run failed", error.retryable && retry),
    early && notice("warn", "The run ended early", early),
    status === "cancelled" && notice("plain", "Stopped"),
    ...warnings.map((warning) => notice("warn", "Warning", warning)),
  ];
}

/** @param {Run} run */
export function usageLine({ id, model, usage }) {
  const number = (/** @type {number} */ n) => n.toLocaleString("en");
  const cached = usage.cached_tokens ? ` (${number(usage.cached_tokens)} cached)` : "";
  const tokens = `${count(usage.total_tokens, "token")}: ${number(usage.prompt_tokens)} in${cached}, ${number(usage.completion_tokens)} out`;
  return el("span", { className: "usage", title: id }, [model, usage.total_tokens && tokens].filter(Boolean).join(" · "));
}
