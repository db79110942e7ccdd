// The sidebar's list of saved conversations.
import { address, call, problemOf, send } from "../core/api.js";
import { button, el, fill, find, icon } from "../core/dom.js";
import { moment } from "../text/format.js";
import { currentUser } from "./frame.js";
import { currentRoute, link } from "./route.js";

const list = find("nav", "conversations");
let latestLoad = 0;

/** @param {string} [cursor] Adds that page, in place of starting again. */
export async function loadConversations(cursor) {
  const load = ++latestLoad;
  try {
    /** @type {ConversationList} */
    const page = await call("GET", address(["v1", "conversations"], { user: currentUser(), limit: "50", cursor }));
    if (load !== latestLoad) return;
    if (cursor) list.lastElementChild?.remove();
    else list.replaceChildren();
    list.append(...page.conversations.map(row));
    if (page.next_cursor) list.append(button("Show more", () => loadConversations(page.next_cursor), "quiet small"));
    if (!list.firstChild) list.append(el("p", "muted", currentUser() ? "This user has none yet." : "Saved chats appear here."));
    markOpenConversation();
  } catch (error) {
    if (load !== latestLoad) return;
    fill(list, [el("p", "muted", problemOf(error).detail), button("Try again", () => loadConversations(), "quiet small")]);
  }
}

export function markOpenConversation() {
  for (const anchor of list.querySelectorAll("a")) anchor.ariaCurrent = isOpen(anchor) ? "page" : null;
}

/** @param {HTMLAnchorElement} anchor */
function isOpen(anchor) {
  const { page, id, query } = currentRoute();
  const { dataset } = anchor;
  const sameCaller = (query.get("caller") ?? dataset.caller) === dataset.caller;
  return page === "chat" && id === dataset.id && (query.get("user") ?? "") === dataset.user && sameCaller;
}

/** @param {ConversationSummary} conversation */
function row({ id, user = "", caller, title, updated_at }) {
  const name = title || id;
  const anchor = el(
    "a",
    { href: link(["chat", id], { user, caller }), title: `${name}\n${moment(updated_at)}` },
    el("span", "clipped", name),
    user && el("span", "tag clipped", user),
  );
  Object.assign(anchor.dataset, { id, user, caller });
  const onclick = async () => {
    if (!confirm(`Delete “${name}” and its runs?`)) return;
    try {
      await send("DELETE", address(["v1", "conversations", id], { user, caller }));
      if (isOpen(anchor)) location.hash = link(["chat"]);
      await loadConversations();
    } catch (error) {
      anchor.parentElement?.after(el("p", { className: "fault", role: "alert" }, problemOf(error).detail));
    }
  };
  return el("div", "conversation", anchor, el("button", { className: "quiet square", ariaLabel: `Delete ${name}`, onclick }, icon("bin")));
}
