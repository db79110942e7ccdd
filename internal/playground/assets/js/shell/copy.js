import { announce, el, find, icon } from "../core/dom.js";

/**
 * Makes a button that copies text. Where the page may not use the clipboard, as
 * over plain HTTP to another machine, it shows the text instead.
 * @param {string} label
 * @param {string} symbol
 * @param {() => string | undefined} getText
 */
export function copyButton(label, symbol, getText) {
  const caption = el("span", {}, label);
  const onclick = async () => {
    const text = getText();
    if (text === undefined) return;
    try {
      await navigator.clipboard.writeText(text);
      announce((caption.textContent = "Copied"));
      setTimeout(() => (caption.textContent = label), 1500);
    } catch {
      const field = find("textarea", "copy-text");
      field.value = text;
      find("dialog", "copy-dialog").showModal();
      field.select();
    }
  };
  return el("button", { type: "button", className: "quiet small", onclick }, icon(symbol), caption);
}
