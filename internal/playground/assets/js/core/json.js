/**
 * Parses JSON. A number that JavaScript would round or respell keeps its text,
 * which JSON.stringify writes back as it was.
 * @param {string} text
 */
export function parse(text) {
  return JSON.parse(text, (_key, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );
}

/**
 * Returns text's value if it is JSON, or else the text.
 * @param {string} text
 */
export function parseOrKeep(text) {
  try {
    return parse(text);
  } catch {
    return text;
  }
}
