/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${Math.round(ms / 100) / 10} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${Math.round(ms / 3_600_000)} h`;
}

/**
 * @param {number} number
 * @param {string} noun Its singular.
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} time In RFC 3339. */
export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {string} code Such as "outcome_unknown". */
export function words(code) {
  return code.replaceAll("_", " ");
}

/**
 * Returns a message's text. Parts of other kinds, such as images, are only named.
 * @param {Message} message
 */
export function textOf({ content, refusal }) {
  return (Array.isArray(content) ? content.map((part) => part.text ?? `[${part.type}]`).join("\n") : content) || refusal || "";
}
