import { apiKey, problemOf, send } from "../core/api.js";
import { find } from "../core/dom.js";

const dialog = find("dialog", "key-dialog");
const field = find("input", "key");
const fault = find("p", "key-fault");

export function askForKey() {
  field.value = apiKey.get();
  fault.textContent = "";
  if (!dialog.open) dialog.showModal();
  field.select();
}

find("button", "key-button").onclick = askForKey;

find("form", "key-form").onsubmit = async (event) => {
  event.preventDefault();
  const key = field.value.trim();
  try {
    if (key) await send("GET", "v1/tools", { key });
    apiKey.set(key);
    location.reload(); // Nothing that one key has read stays on the page for another.
  } catch (error) {
    const { code, detail } = problemOf(error);
    fault.textContent = code === "unauthorized" ? "The service does not know this key." : detail;
  }
};
