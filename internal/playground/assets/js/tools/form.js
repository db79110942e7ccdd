// A form for a tool's arguments, from its schema. The service does the real checking.
import { el } from "../core/dom.js";
import { parse } from "../core/json.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** @param {Schema} schema */
export function argumentFields(schema) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, property]) => field(name, property, schema.required?.includes(name) ?? false));
  const form = el("div", "fields", ...fields.map((made) => made.element), !fields.length && el("p", "muted", "Its schema names no arguments."));
  const json = el("textarea", { className: "mono", rows: 8, ariaLabel: "Arguments as JSON", spellcheck: false, hidden: true });
  const asJson = el("input", { type: "checkbox" });

  const fromFields = () => Object.fromEntries(fields.map((made) => [made.name, made.read()]));
  json.oninput = () => json.setCustomValidity("");
  asJson.onchange = () => {
    if (asJson.checked) json.value = JSON.stringify(fromFields(), null, 2);
    form.hidden = asJson.checked;
    json.hidden = json.disabled = !asJson.checked;
    for (const { control } of fields) control.disabled = asJson.checked;
  };
  return {
    element: el("div", "fields", el("div", "heading", el("h3", "eyebrow", "Arguments"), el("label", "check", asJson, "Write JSON")), form, json),
    /** Returns the arguments, and marks each control that holds a fault. */
    read: () => (asJson.checked ? readJson(json, "Write a JSON object.") : fromFields()),
  };
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {boolean} required
 */
function field(name, schema, required) {
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  const type = types.length === 1 ? types[0] : "JSON";
  const choices = schema.enum ?? (type === "boolean" ? [true, false] : undefined);
  const numeric = type === "integer" || type === "number";
  const show = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
  const placeholder = schema.default === undefined ? "" : `Default: ${show(schema.default)}`;

  /** @type {Control} */
  let control;
  if (choices) {
    const options = choices.map((choice) => el("option", { value: JSON.stringify(choice) }, show(choice)));
    control = el("select", {}, el("option", { value: "" }, placeholder || "Not set"), ...options);
  } else if (type === "string" || numeric) {
    // A number field would round 64-bit values.
    control = el("input", { placeholder, autocomplete: "off" });
  } else {
    control = el("textarea", { className: "mono", rows: 3, spellcheck: false, placeholder: placeholder || (type === "array" ? "[ … ]" : "As JSON") });
  }
  // Not as `name`: a control named "append" or "elements" would hide that member of its form.
  control.dataset.argument = name;
  control.required = required;
  control.oninput = () => control.setCustomValidity("");

  const caption = el("span", "line", el("code", {}, name), el("span", "muted", type + (required ? ", required" : "")));
  return {
    name,
    control,
    element: el("label", "field", caption, control, schema.description && el("span", "muted", schema.description)),
    read() {
      if (control.value === "") return undefined;
      if (type === "string" && !choices) return control.value;
      return readJson(control, numeric ? "Write a number, such as 42." : "Write JSON, with text in double quotes.");
    },
  };
}

/**
 * @param {Control} control
 * @param {string} advice
 */
function readJson(control, advice) {
  try {
    return parse(control.value);
  } catch {
    control.setCustomValidity(advice);
    return undefined;
  }
}
