// What the service offers, and banners for whatever is wrong with it.
import { call, problemOf, send } from "../core/api.js";
import { fill, find } from "../core/dom.js";
import { parse } from "../core/json.js";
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
let toolListText = "";
let shown = "";

async function loadTools() {
  try {
    const text = await (await send("GET", "v1/tools")).text();
    refusal = undefined;
    if (text === toolListText) return; // Drawing them again would take the focus away.
    const { tools, sources } = /** @type {ToolList} */ (parse((toolListText = text)));
    troubledSources = sources.filter((source) => source.status !== "ready");
    service.tools = tools;
    service.dispatchEvent(new Event("tools"));
  } catch (error) {
    refusal = problemOf(error);
    if (refusal.code === "unauthorized") askForKey();
  } finally {
    service.admitted = !refusal;
  }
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
  fill(find("div", "banners"), [
    problem && problemNotice(problem, "The service is not ready"),
    ...troubledSources.map(({ name, status, error }) =>
      notice("warn", `The tool source ${name} is ${status}`, error || "Its tools appear once it is ready."),
    ),
  ]);
}
