// The dialog that chooses the tools of the next request.
import { el, find } from "../core/dom.js";
import { service } from "../shell/service.js";
import { count } from "../text/format.js";
import { ToolSearch, toolLabel } from "./list.js";

/** The API's limit on a request's `tools`. */
const mostNames = 256;

const all = find("input", "pick-all");
/** @type {string[] | undefined} */
let chosen;

/** Returns the request's `tools`, which is absent for all of them. */
export const chosenTools = () => chosen;

const everyName = () => service.tools.map((tool) => tool.name);
/** Returns the names to start from. Of too many to list, that is none. */
const ticked = () => chosen ?? (service.tools.length > mostNames ? [] : everyName());

const search = new ToolSearch((tool) => {
  const box = el("input", { type: "checkbox", value: tool.name, checked: ticked().includes(tool.name) });
  box.onchange = () => choose(box.checked ? [...ticked(), tool.name] : ticked().filter((name) => name !== tool.name));
  return el("label", "tool-row", box, toolLabel(tool));
});
find("div", "picker-list").append(search.element);

/** @param {string[] | undefined} names */
function choose(names) {
  const tooMany = names !== undefined && names.length > mostNames;
  find("p", "picker-fault").textContent = tooMany ? `A request can name ${mostNames} tools at most. Choose fewer, or use all.` : "";
  if (!tooMany) chosen = names;
  all.checked = !chosen;
  const now = new Set(ticked());
  for (const box of search.element.querySelectorAll("input")) box.checked = now.has(box.value);
  find("span", "picked").textContent = !chosen ? "All tools" : chosen.length ? count(chosen.length, "tool") : "No tools";
}

all.onchange = () => choose(all.checked ? undefined : ticked());
find("button", "pick-none").onclick = () => choose([]);
find("button", "pick-matches").onclick = () => choose([...new Set([...(chosen ?? []), ...search.matches.map((tool) => tool.name)])]);
find("button", "pick").onclick = () => find("dialog", "picker").showModal();
