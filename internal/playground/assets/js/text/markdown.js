import { el } from "../core/dom.js";
import { inline } from "./inline.js";

/**
 * The block that the next line may continue.
 * @typedef {object} Block
 * @property {"paragraph" | "quote" | "code" | "table" | "list"} kind
 * @property {HTMLElement} element
 * @property {string} [fence] What ends a code block.
 * @property {number} [indent] Of a list's items.
 * @property {Block} [outer] The list around a list.
 */

/** @typedef {{added?: Element, open?: Block}} Placed The one node that a line added, and the block that it left open. */

/**
 * Simple Markdown that grows as it streams in. A finished line is drawn once; only
 * the unfinished one is drawn again.
 */
export class Markdown {
  element = el("div", "markdown");
  /** @type {Block | undefined} */
  #open;
  #unfinished = "";
  /** @type {Element | undefined} */
  #draft;
  #draftLength = 0;
  #frame = 0;

  /** @param {string} text */
  append(text) {
    const lines = text.split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    for (const line of lines) {
      this.#dropDraft();
      this.#open = place(this.element, this.#open, line).open;
    }
    // A very long line is redrawn ever more rarely, which keeps the total work linear.
    if (this.#draftLength < 4000 || this.#unfinished.length > this.#draftLength * 1.02) {
      this.#frame ||= requestAnimationFrame(() => this.flush());
    }
  }

  /** Draws all of the text so far. */
  flush() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.#dropDraft();
    if (this.#unfinished) this.#draft = place(this.element, this.#open, this.#unfinished).added;
    this.#draftLength = this.#unfinished.length;
  }

  #dropDraft() {
    this.#draft?.remove();
    this.#draft = undefined;
    this.#draftLength = 0;
  }
}

/**
 * Draws one line.
 * @param {HTMLElement} root
 * @param {Block | undefined} open
 * @param {string} line
 * @returns {Placed}
 */
function place(root, open, line) {
  const text = line.trim();
  if (open?.kind === "code") {
    return text === open.fence ? {} : { open, added: open.element.appendChild(el("div", {}, line.trimEnd() || "\n")) };
  }
  if (!text) return { open: open?.kind === "list" ? open : undefined };

  /**
   * Adds content to the open block if that is of this kind, or else to a new one.
   * @param {Block["kind"]} kind
   * @param {"div" | "blockquote" | "table"} tag
   * @param {Element} content
   * @returns {Placed}
   */
  const extend = (kind, tag, content) => {
    if (open?.kind === kind) return { open, added: open.element.appendChild(content) };
    const element = root.appendChild(el(tag, kind, content));
    return { open: { kind, element }, added: element };
  };

  const fence = /^(`{3,}|~{3,})[^`~]*$/.exec(text)?.[1];
  if (fence) {
    const element = root.appendChild(el("pre"));
    return { open: { kind: "code", element, fence }, added: element };
  }
  const heading = /^#{1,6} /.exec(text)?.[0];
  if (heading) return { added: root.appendChild(el(heading.length > 3 ? "h3" : "h2", {}, inline(text.slice(heading.length)))) };
  if (/^(-{3,}|\*{3,})$/.test(text)) return { added: root.appendChild(el("hr")) };
  if (text.startsWith(">")) return extend("quote", "blockquote", el("div", {}, inline(text.slice(1))));
  if (text.startsWith("|")) {
    if (open?.kind === "table" && /^[-|: ]+$/.test(text) && open.element.childElementCount === 1) return { open };
    const row = el("tr");
    for (const cell of text.slice(1).replace(/\|$/, "").split(/(?<!\\)\|/)) {
      row.append(el(open?.kind === "table" ? "td" : "th", {}, inline(cell.trim())));
    }
    return extend("table", "table", row);
  }
  const item = /^([ \t]{0,16})(?:[-*+]|(\d{1,9})[.)]) /.exec(line);
  if (item) return placeItem(root, open, item[1].length, item[2], el("li", {}, inline(line.slice(item[0].length))));

  const content = el("div", { dir: "auto" }, inline(text));
  if (open?.kind === "list" && line.startsWith(" ")) return { open, added: open.element.lastElementChild?.appendChild(content) };
  return extend("paragraph", "div", content);
}

/**
 * @param {HTMLElement} root
 * @param {Block | undefined} open
 * @param {number} indent
 * @param {string | undefined} number
 * @param {HTMLLIElement} item
 * @returns {Placed}
 */
function placeItem(root, open, indent, number, item) {
  let list = open?.kind === "list" ? open : undefined;
  while (list && (list.indent ?? 0) > indent) list = list.outer;
  const tag = number ? "ol" : "ul";
  if (number) item.value = Number(number);
  if (list?.indent === indent) {
    if (list.element.localName === tag) return { open: list, added: list.element.appendChild(item) };
    list = list.outer;
  }
  const element = (list?.element.lastElementChild ?? root).appendChild(el(tag, {}, item));
  return { open: { kind: "list", element, indent, outer: list }, added: element };
}
