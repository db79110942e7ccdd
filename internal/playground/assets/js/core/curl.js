import { escapeHidden } from "../text/hidden.js";
import { apiKey } from "./api.js";

/** @param {string} text */
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/**
 * Returns a POSIX shell command that makes the same POST. The key stays a variable.
 * @param {string} path
 * @param {JsonObject} body
 */
export function curl(path, body) {
  return [
    `curl ${body.stream ? "-N " : ""}${quote(new URL(path, document.baseURI).href)}`,
    ...(apiKey.get() ? ['-H "Authorization: Bearer $TOOLCHAT_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `--data-raw ${quote(escapeHidden(JSON.stringify(body)))}`,
  ].join(" \\\n  ");
}
