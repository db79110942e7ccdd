// The page that lists the tools and tries one by itself.
import { Card } from "../chat/card.js";
import { address, call, problemOf } from "../core/api.js";
import { curl } from "../core/curl.js";
import { announce, el, fill, find, summary } from "../core/dom.js";
import { copyButton } from "../shell/copy.js";
import { currentUser } from "../shell/frame.js";
import { emptyState, notice, problemNotice } from "../shell/notice.js";
import { currentRoute, link } from "../shell/route.js";
import { service } from "../shell/service.js";
import { duration, textOf, words } from "../text/format.js";
import { valueView } from "../text/value.js";
import { argumentFields } from "./form.js";
import { ToolSearch, toolLabel } from "./list.js";

const page = find("section", "tools");
const detail = find("div", "tool-detail");
/** The tool on the page, as JSON. Its form keeps what was typed for as long as the tool is the same. */
let shown = "";

const search = new ToolSearch((tool) => {
  const href = link(["tools", tool.name]);
  return el("a", { className: "tool-row", href, ariaCurrent: href === location.hash ? "page" : null }, toolLabel(tool));
});
find("div", "tool-index").append(search.element);
service.addEventListener("tools", () => page.hidden || openTools());

/** Shows the tool that the address names. */
export function openTools() {
  const { id } = currentRoute();
  const tool = service.tools.find(({ name }) => name === id);
  page.classList.toggle("chosen", Boolean(tool) || !service.tools.length);
  for (const row of search.element.querySelectorAll("a")) row.ariaCurrent = row.hash === location.hash ? "page" : null;
  if (tool && JSON.stringify(tool) === shown) return;
  shown = JSON.stringify(tool);
  if (tool) fill(detail, [describe(tool)]);
  else if (!service.tools.length) fill(detail, [emptyState("bolt", "No tools", "Add HTTP, OpenAPI or MCP tools in the service’s config.")]);
  else fill(detail, [emptyState("bolt", id ? "There is no such tool" : "Try a tool", "Choose one from the list to run it with no model.")]);
}

/** @param {Tool} tool */
function describe(tool) {
  const { effect, approval, timeout_ms, inject = {} } = tool.policy;
  const injected = Object.entries(inject).map(([name, source]) => `${name} is set from ${source}`);
  const facts = [tool.source, effect, `times out after ${duration(timeout_ms)}`, ...injected];
  return el(
    "div",
    "column",
    el("a", { className: "back", href: link(["tools"]) }, "All tools"),
    el("h2", {}, el("code", {}, tool.name)),
    el("div", "facts", ...facts.map((fact) => el("span", "tag", fact))),
    el("p", "description", tool.description),
    approval === "required"
      ? notice("warn", "This tool needs approval", "It runs only when a model asks for it in a chat and someone approves the call.")
      : trial(tool),
    el("details", "folded", summary("Schema"), valueView(tool.parameters)),
  );
}

/** @param {Tool} tool */
function trial(tool) {
  const path = address(["v1", "tools", tool.name, "invoke"]);
  const fields = argumentFields(tool.parameters);
  const outcome = el("div");
  const run = el("button", "primary", "Run");
  const request = () => {
    const args = fields.read();
    return form.reportValidity() ? { args, user: currentUser() } : undefined;
  };
  const copy = copyButton("Copy as curl", "prompt-sign", () => {
    const body = request();
    return body && curl(path, body);
  });
  const caution = tool.policy.effect !== "read" && el("span", "muted", "This tool changes things, and runs for real.");
  const form = el("form", "trial", fields.element, el("div", "actions", run, copy, caution), outcome);

  form.onsubmit = async (event) => {
    event.preventDefault();
    const body = request();
    if (!body || run.ariaDisabled) return;
    run.ariaDisabled = "true"; // Unlike `disabled`, this keeps the focus.
    const card = new Card({ tool_call_id: "", name: tool.name, args: body.args });
    fill(outcome, [card.element]);
    try {
      /** @type {Invocation} */
      const { message, execution } = await call("POST", path, body);
      card.element.open = true;
      card.finish(textOf(message), execution);
      card.element.scrollIntoView({ block: "nearest" });
      announce(`${tool.name}: ${words(execution.status)}`);
    } catch (error) {
      fill(outcome, [problemNotice(problemOf(error), "The request was refused")]);
    }
    run.ariaDisabled = null;
  };
  return form;
}
