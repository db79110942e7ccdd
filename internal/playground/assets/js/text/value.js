import { el } from "../core/dom.js";
import { parseOrKeep } from "../core/json.js";
import { escapeHidden, reveal } from "./hidden.js";

const token = /("[^"\\]*(?:\\.[^"\\]*)*")(:)?|[^\s,:[\]{}"]+/gs;

/** Beyond this many characters, colours cost more than they give. */
const mostColoured = 50_000;

/**
 * Shows the whole of a JSON value, indented and exact.
 * @param {unknown} value
 */
export function valueView(value) {
  const text = JSON.stringify(value, null, 2);
  if (text.length > mostColoured) return el("pre", "value", escapeHidden(text));
  const view = el("pre", "value");
  let end = 0;
  for (const match of text.matchAll(token)) {
    const [whole, string, colon] = match;
    const kind = colon ? "name" : string ? "string" : "literal";
    view.append(text.slice(end, match.index), el("span", kind, reveal(string ?? whole)), colon ?? "");
    end = match.index + whole.length;
  }
  view.append(text.slice(end));
  return view;
}

/**
 * Returns a tool's result as a value if it is a JSON object or array, or else as it is.
 * @param {string} text
 */
export function resultOf(text) {
  return /^\s*[[{]/.test(text) ? parseOrKeep(text) : text;
}

/** @param {unknown} result */
export function resultView(result) {
  return typeof result === "string" ? el("pre", "value", escapeHidden(result.replaceAll("\r\n", "\n")) || "(empty)") : valueView(result);
}

/** @type {(value: unknown) => value is JsonObject} */
const isObject = (value) => value instanceof Object && !Array.isArray(value);

/**
 * Returns the start of a value on one line.
 * @param {unknown} value
 */
export function preview(value) {
  const longest = 160;
  const members = Object.entries(isObject(value) ? value : {}).slice(0, 20);
  const listed = members.map(([name, member]) => `${name}: ${JSON.stringify(member)}`).join(", ");
  const text = typeof value === "string" ? value : isObject(value) ? listed : JSON.stringify(value);
  return escapeHidden(text.slice(0, longest).replace(/[\t\n\r ]+/g, " ")) + (text.length > longest ? "…" : "");
}
