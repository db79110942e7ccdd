// What the service offers, and banners for whatever is wrong with it.
import { apiKey, call, problemOf, send } from "../core/api.js";
import { button, fill, find } from "../core/dom.js";
import { askForKey } from "./key.js";
import { notice, problemNotice } from "./notice.js";

/** Sends "tools" and "models" when those have been read. */
export const service = Object.assign(new EventTarget(), {
  /** @type {Tool[]} */
  tools: [],
  /** @type {string[]} */
  models: [],
  /** Whether the service lets this page in. */
  admitted: false,
});

/** @type {ToolList["sources"]} */
let troubledSources = [];
/** @type {Problem | undefined} */
let refusal;
/** @type {Problem | undefined} */
let unready;
let shown = "";

async function loadTools() {
  try {
    /** @type {ToolList} */
    const { tools, sources } = await call("GET", "v1/tools");
    troubledSources = sources.filter((source) => source.status !== "ready");
    service.tools = tools;
    refusal = undefined;
    service.dispatchEvent(new Event("tools"));
  } catch (error) {
    refusal = problemOf(error);
    if (refusal.code === "unauthorized") askForKey();
  }
  service.admitted = !refusal;
}

async function loadModels() {
  // Without a list the default model still works, and a chat shows the provider's fault.
  /** @type {{data: {id: string}[]}} */
  const list = await call("GET", "v1/models").catch(() => ({ data: [] }));
  service.models = list.data.map((model) => model.id);
  service.dispatchEvent(new Event("models"));
}

/** Reads the service's state. The lists are read again only after some trouble. */
export async function checkService() {
  const wasUnready = unready;
  unready = await send("GET", "readyz").then(() => undefined, problemOf);
  const stale = !service.admitted || (wasUnready && !unready);
  if (refusal?.code !== "unauthorized" && (stale || troubledSources.length)) await loadTools();
  if (stale && service.admitted) void loadModels();
  showBanners();
}

/** Reports whether the service is on its way up, and so worth asking often. */
export function isStarting() {
  return Boolean(unready) || troubledSources.some((source) => source.status === "starting");
}

function showBanners() {
  const problem = refusal ?? unready;
  const state = JSON.stringify([problem?.detail, troubledSources]);
  if (state === shown) return; // A screen reader would say them again.
  shown = state;
  const keyNeeded = apiKey.get() ? "The service no longer knows the key that this tab has." : "This service answers only to its keys.";
  fill(find("div", "banners"), [
    problem?.code === "unauthorized"
      ? notice("warn", "A key is needed", keyNeeded, button("Enter a key", askForKey))
      : problem && problemNotice(problem, "The service is not ready"),
    ...troubledSources.map(({ name, status, error }) =>
      notice("warn", `The tool source ${name} is ${status}`, error || "Its tools appear once it is ready."),
    ),
  ]);
}
