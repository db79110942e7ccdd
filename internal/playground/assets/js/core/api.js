import { parse } from "./json.js";

/** A request that failed, in the words of the API's problems. */
export class ApiError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/**
 * Returns the problem behind anything that a request threw.
 * @param {unknown} error
 * @returns {Problem}
 */
export function problemOf(error) {
  return error instanceof ApiError ? error.problem : { code: "unreachable", detail: "The connection to the service failed." };
}

const keyItem = "toolchat.key";

/** The API key, which lasts as long as the tab. */
export const apiKey = {
  get: () => sessionStorage.getItem(keyItem) ?? "",
  /** @param {string} key */
  set: (key) => sessionStorage.setItem(keyItem, key),
};

/**
 * Builds a relative address, so that the page works under a proxy's prefix.
 * @param {string[]} segments
 * @param {Record<string, string | undefined>} [query] Empty values are left out.
 */
export function address(segments, query = {}) {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
  return segments.map(encodeURIComponent).join("/") + (search.size ? `?${search}` : "");
}

/**
 * Makes a request, and throws an ApiError unless it succeeds.
 * @param {string} method
 * @param {string} path
 * @param {{body?: JsonObject, signal?: AbortSignal, key?: string}} [options]
 */
export async function send(method, path, { body, signal, key = apiKey.get() } = {}) {
  const headers = new Headers(body && { "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
  if (response.ok) return response;

  const reply = await response.json().catch(() => null);
  if (reply?.code && reply.detail) throw new ApiError(reply);
  if (reply?.error?.message) throw new ApiError({ code: reply.error.code, detail: reply.error.message });
  throw new ApiError({ code: "unreachable", detail: `Something in front of the service answered with status ${response.status}.` });
}

/**
 * Makes a request and returns its JSON reply.
 * @template Reply
 * @param {string} method
 * @param {string} path
 * @param {JsonObject} [body]
 */
export async function call(method, path, body) {
  const response = await send(method, path, { body });
  return /** @type {Reply} */ (parse(await response.text()));
}

/**
 * @param {string} id
 * @returns {Promise<Run>}
 */
export function getRun(id) {
  return call("GET", address(["v1", "runs", id]));
}
