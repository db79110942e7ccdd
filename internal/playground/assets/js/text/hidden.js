import { el } from "../core/dom.js";

/**
 * Runs of characters that show nothing, pass for a space, reorder their neighbours,
 * or pile up over them. Tab, line feed and space are honest.
 */
const hidden = /((?:(?![\t\n ])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC]|(?<=\p{M}{3})\p{M})+)/gu;

/** @param {string} text */
const escape = (text) => text.replace(/[^]/g, (unit) => "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0"));

/**
 * Writes hidden characters as JSON's escapes.
 * @param {string} text
 */
export function escapeHidden(text) {
  return text.replace(hidden, escape);
}

/**
 * Returns nodes for text, with its hidden characters escaped and marked.
 * @param {string} text
 */
export function reveal(text) {
  const nodes = document.createDocumentFragment();
  text.split(hidden).forEach((part, i) => {
    nodes.append(i % 2 ? el("mark", { title: "Characters that would not be seen" }, escape(part)) : part);
  });
  return nodes;
}
