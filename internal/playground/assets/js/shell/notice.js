import { button, el, icon } from "../core/dom.js";
import { askForKey } from "./key.js";
import { link } from "./route.js";

/** @import { Child } from "../core/dom.js" */

/**
 * A heading for each kind of problem, and a cure where the service's own words have none.
 * @type {Record<string, [string, string?] | undefined>}
 */
const explanations = {
  unreachable: ["The service cannot be reached", "Check that toolchat is still running."],
  unauthorized: ["A key is needed"],
  forbidden: ["That is not allowed"],
  not_found: ["Not found"],
  model_not_ready: ["The model is not ready"],
  storage_unavailable: ["Storage is down", "Chats that are not saved still work."],
  unknown_model: ["Choose a model"],
  context_overflow: ["The conversation is too long for the model", "Start a new chat, or choose fewer tools."],
  provider_auth: ["The provider refused the service’s key"],
  provider_quota: ["The provider’s quota is used up"],
  provider_unavailable: ["The provider is unavailable"],
  provider_timeout: ["The provider took too long"],
  rate_limited: ["Too many requests"],
  overloaded: ["The service is busy"],
};

/**
 * @param {"bad" | "warn" | "plain"} tone
 * @param {string} title
 * @param {string} [text] Code in it stands between backticks.
 * @param {Child[]} actions
 */
export function notice(tone, title, text = "", ...actions) {
  const parts = text.split("`").map((part, i) => (i % 2 ? el("code", {}, part) : part));
  return el(
    "div",
    { className: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" },
    icon("alert"),
    el("div", {}, el("strong", {}, title), text && el("p", {}, ...parts), el("div", "actions", ...actions)),
  );
}

/**
 * @param {Problem} problem
 * @param {string} title For a problem that has no heading of its own.
 * @param {Child[]} actions
 */
export function problemNotice({ code, detail, request_id, run_id }, title, ...actions) {
  const [heading, cure] = explanations[code] ?? [title];
  const reference = code === "internal" && request_id && `The id is \`${request_id}\`.`;
  return notice(
    code === "model_not_ready" || code === "unauthorized" ? "warn" : "bad",
    heading,
    [detail, cure, reference].filter(Boolean).join(" "),
    code === "unauthorized" && button("Enter a key", askForKey),
    ...actions,
    run_id && el("a", { href: link(["runs", run_id]) }, "View that run"),
  );
}

/**
 * Fills the place of something that is not there yet.
 * @param {string} symbol
 * @param {string} title
 * @param {string} text
 * @param {Child[]} more
 */
export function emptyState(symbol, title, text, ...more) {
  return el("div", "empty", el("div", "emblem", icon(symbol)), el("h2", {}, title), el("p", "muted", text), ...more);
}
