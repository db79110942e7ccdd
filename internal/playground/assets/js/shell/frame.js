// The frame around the pages: the title, the end user, the theme and the phone's menu.
import { find } from "../core/dom.js";

const heading = find("h1", "title");
export const userField = find("input", "user");

/** Returns the `user` for a request. */
export const currentUser = () => userField.value.trim() || undefined;

/** @param {string} title */
export function setTitle(title) {
  heading.textContent = title;
  document.title = `${title} · toolchat`;
}

const menu = find("button", "menu");
const sidebar = find("aside", "sidebar");

/**
 * @param {boolean} open
 * @param {HTMLElement} [next] What gets the focus.
 */
function showMenu(open, next = open ? find("a", "new-chat") : menu) {
  if (menu.ariaExpanded === String(open)) return;
  menu.ariaExpanded = String(open);
  document.body.classList.toggle("menu-open", open);
  menu.closest("main")?.toggleAttribute("inert", open);
  next.focus();
}

menu.onclick = () => showMenu(true);
find("div", "scrim").onclick = () => showMenu(false);
addEventListener("resize", () => menu.checkVisibility() || showMenu(false));
sidebar.addEventListener("keydown", (event) => event.key === "Escape" && showMenu(false));
sidebar.addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && showMenu(false, heading));

const themeItem = "toolchat.theme";
const root = document.documentElement;
root.style.colorScheme = localStorage.getItem(themeItem) ?? "";

find("button", "theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
  root.style.colorScheme = wanted === system ? "" : wanted; // Back at the system's theme, it follows the system again.
  localStorage.setItem(themeItem, root.style.colorScheme);
};

for (const closer of document.querySelectorAll("[data-close]")) {
  closer.addEventListener("click", () => closer.closest("dialog")?.close());
}
