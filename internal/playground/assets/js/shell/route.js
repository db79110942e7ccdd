import { address } from "../core/api.js";

/**
 * Returns the link to a page.
 * @param {string[]} segments
 * @param {Record<string, string | undefined>} [query]
 */
export function link(segments, query) {
  return "#/" + address(segments, query);
}

/** Returns what the address bar asks for. */
export function currentRoute() {
  const [path, query] = location.hash.slice("#/".length).split("?");
  const [page, id = ""] = path.split("/");
  // Unlike decodeURIComponent, URLSearchParams takes a mistyped escape.
  return { page, id: new URLSearchParams(`id=${id}`).get("id") ?? "", query: new URLSearchParams(query) };
}
