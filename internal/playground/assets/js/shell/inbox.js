// The runs that wait for a decision.
import { approvalForm, awaitedApprovals } from "../chat/approval.js";
import { address, call, problemOf, send } from "../core/api.js";
import { button, el, fill, find } from "../core/dom.js";
import { moment } from "../text/format.js";
import { reveal } from "../text/hidden.js";
import { emptyState, problemNotice } from "./notice.js";
import { link } from "./route.js";

const list = el("div", "entries");
const status = el("div");
find("div", "inbox").append(list, status);

/** @type {Map<string, HTMLElement>} The undecided entries, by run and calls. */
const entries = new Map();
let pages = 1;
let latestLoad = 0;

/** Brings the inbox up to date. No entry on the screen moves, or a click could approve the wrong one. */
export async function loadInbox() {
  const load = ++latestLoad;
  try {
    const { runs, more } = await waitingRuns();
    if (load !== latestLoad) return;
    const waiting = new Map(runs.map((run) => [JSON.stringify([run.id, run.pending]), run]));
    for (const key of entries.keys()) if (!waiting.has(key)) retire(key, "No longer waiting.");
    for (const [key, run] of waiting) if (!entries.has(key)) entries.set(key, list.appendChild(entry(key, run)));

    const badge = find("span", "waiting");
    badge.hidden = !runs.length;
    badge.textContent = `${runs.length}${more ? "+" : ""}`;
    const showMore = () => (pages++, loadInbox());
    const help = "When a model calls a tool that needs approval, its run waits here until someone decides.";
    fill(status, [more ? button("Show more", showMore) : !list.firstChild && emptyState("shield", "Nothing is waiting", help)]);
  } catch (error) {
    fill(status, [problemNotice(problemOf(error), "The inbox could not be read", button("Try again", loadInbox))]);
  }
}

/** Clears away what has been decided, and reads the inbox again. */
export function openInbox() {
  for (const decided of list.querySelectorAll(".decided")) decided.remove();
  return loadInbox();
}

async function waitingRuns() {
  const runs = [];
  let cursor;
  for (let read = 0; read < pages && (!read || cursor); read++) {
    /** @type {RunList} */
    const page = await call("GET", address(["v1", "runs"], { status: "requires_action", limit: "100", cursor }));
    runs.push(...page.runs.filter((run) => awaitedApprovals(run).length));
    cursor = page.next_cursor;
  }
  return { runs, more: Boolean(cursor) };
}

/**
 * @param {string} key
 * @param {RunSummary} run
 */
function entry(key, run) {
  const facts = Object.entries({ Key: run.caller, User: run.user, Model: run.model }).map(
    ([name, value]) => value && el("span", {}, `${name} `, el("bdi", {}, reveal(value))),
  );
  const form = approvalForm(run, async (decisions) => {
    await send("POST", address(["v1", "runs", run.id, "approvals"]), { body: { decisions, background: true } });
    const approved = decisions.filter((decision) => decision.approve).length;
    const verdict = approved === decisions.length ? "Approved" : approved ? `Approved ${approved} of ${decisions.length}` : "Denied";
    retire(key, `${verdict}. The run goes on.`, element);
    element.querySelector("a")?.focus();
    void loadInbox();
  });
  const view = el("a", { href: link(["runs", run.id]) }, "View the run");
  const element = el("article", "entry", el("header", {}, el("span", {}, moment(run.created_at)), ...facts, view), form);
  return element;
}

/**
 * @param {string} key
 * @param {string} verdict
 * @param {HTMLElement} [element]
 */
function retire(key, verdict, element = entries.get(key)) {
  entries.delete(key);
  if (!element) return;
  element.style.minHeight = `${element.offsetHeight}px`;
  element.classList.add("decided");
  element.querySelector("fieldset")?.setAttribute("disabled", "");
  element.querySelector("form > fieldset > .actions")?.replaceChildren(el("p", { className: "verdict", role: "status" }, verdict));
}
