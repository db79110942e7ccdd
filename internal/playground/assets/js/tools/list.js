import { button, el, fill } from "../core/dom.js";
import { service } from "../shell/service.js";
import { count } from "../text/format.js";

const rowsPerPage = 100;

/** The service's tools behind a search field. Only a page of them is drawn, however many there are. */
export class ToolSearch {
  #field = el("input", { type: "search", placeholder: "Search tools", ariaLabel: "Search tools", oninput: () => this.#search() });
  #total = el("p", { className: "muted total", role: "status" });
  #rows = el("div", "rows");
  element = el("div", "tool-search", this.#field, this.#total, this.#rows);
  /** @type {Tool[]} */
  matches = [];
  /** @type {string[]} The text to search of each of the service's tools. */
  #texts = [];
  #shown = rowsPerPage;
  #row;

  /** @param {(tool: Tool) => HTMLElement} row */
  constructor(row) {
    this.#row = row;
    service.addEventListener("tools", () => {
      this.#texts = service.tools.map((tool) => `${tool.name} ${tool.source} ${tool.description}`.toLowerCase());
      this.#search();
    });
  }

  #search() {
    const query = this.#field.value.trim().toLowerCase();
    const terms = query.split(/\s+/);
    const found = service.tools.filter((_, i) => terms.every((term) => this.#texts[i].includes(term)));
    const { named = [], described = [] } = Object.groupBy(found, (tool) => (tool.name.toLowerCase().includes(query) ? "named" : "described"));
    this.matches = [...named, ...described];
    this.#total.textContent = (query ? `${found.length.toLocaleString("en")} of ` : "") + count(service.tools.length, "tool");
    this.#shown = rowsPerPage;
    this.#rows.scrollTop = 0;
    this.#draw();
  }

  #draw() {
    const showMore = () => {
      this.#shown += rowsPerPage;
      this.#draw();
      const first = this.#rows.children[this.#shown - rowsPerPage];
      (first instanceof HTMLElement ? first : undefined)?.focus();
    };
    const top = this.#rows.scrollTop;
    fill(this.#rows, [
      ...this.matches.slice(0, this.#shown).map(this.#row),
      this.matches.length > this.#shown && button("Show more", showMore, "quiet small"),
    ]);
    this.#rows.scrollTop = top;
  }
}

/**
 * Returns what a row says of a tool.
 * @param {Tool} tool
 */
export function toolLabel({ name, description, policy }) {
  const mark = policy.approval === "required" ? "approval" : policy.effect !== "read" && policy.effect;
  return el(
    "span",
    "label",
    el("span", "line", el("code", "clipped", name), mark && el("span", "pill warn", mark)),
    el("span", "muted clipped", description.slice(0, 200)),
  );
}
