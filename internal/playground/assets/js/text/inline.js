import { el } from "../core/dom.js";

// Each span has a longest length, so that time grows linearly with any text.
const span = new RegExp(
  [
    /\\(?<escaped>[\\`*_[\]|#])/,
    /`(?<code>[^`]{1,500})`/,
    /\*\*(?<strong>[^\s*].{0,500}?)\*\*/,
    /(?<![\w*])\*(?<emphasis>[^\s*](?:[^*]{0,500}[^\s*])?)\*(?![\w*])/,
    /(?<image>!)?\[(?<label>[^[\]]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,2000})\)/,
    /(?<bare>https?:\/\/[^\s<>"`]{0,2000}[^\s<>"`.,;:!?)*'])/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

/**
 * Returns nodes for one line of Markdown. An image becomes a link, which loads nothing.
 * @param {string} text
 */
export function inline(text) {
  const nodes = document.createDocumentFragment();
  let end = 0;
  for (const match of text.matchAll(span)) {
    nodes.append(text.slice(end, match.index), nodeOf(match));
    end = match.index + match[0].length;
  }
  nodes.append(text.slice(end));
  return nodes;
}

/** @param {RegExpExecArray} match */
function nodeOf(match) {
  const { escaped, code, strong, emphasis, image, label, target, bare } = match.groups ?? {};
  if (escaped) return escaped;
  if (code) return el("code", {}, code);
  if (strong) return el("strong", {}, inline(strong));
  if (emphasis) return el("em", {}, inline(emphasis));
  const url = URL.parse(bare ?? target);
  if (url?.protocol !== "https:" && url?.protocol !== "http:") return match[0];
  const link = el("a", { href: url.href, title: url.href, target: "_blank", rel: "noopener noreferrer" });
  link.append(bare ? url.href : image ? `Image: ${label}` : label || url.href);
  // A label can claim to be any site, so the real one stands beside it.
  return bare ? link : el("span", {}, link, el("span", "host", ` (${url.host})`));
}
