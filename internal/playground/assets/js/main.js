import { openChat, pollChat } from "./chat/page.js";
import { fill, find } from "./core/dom.js";
import { loadConversations, markOpenConversation } from "./shell/conversations.js";
import { setTitle } from "./shell/frame.js";
import { loadInbox, openInbox } from "./shell/inbox.js";
import { notice } from "./shell/notice.js";
import { currentRoute } from "./shell/route.js";
import { checkService, isStarting, service } from "./shell/service.js";
import { openTools } from "./tools/page.js";

const pollMs = 10_000;
const pollWhileStartingMs = 2000;

const pages = {
  chat: openChat,
  approvals: () => (setTitle("Approvals"), openInbox()),
  tools: () => (setTitle("Tools"), openTools()),
};

function showPage() {
  const { page } = currentRoute();
  const wanted = page === "approvals" || page === "tools" ? page : "chat";
  for (const name of Object.keys(pages)) {
    find("section", name).hidden = name !== wanted;
    find("a", `${name}-link`).ariaCurrent = name === wanted ? "page" : null;
  }
  markOpenConversation();
  void pages[wanted]();
}

/** Keeps the page up to date for as long as it is open, and rests while it is hidden. */
async function poll() {
  for (let lastRead = -Infinity; ; ) {
    const wasAdmitted = service.admitted;
    await checkService();
    if (service.admitted && !wasAdmitted) void loadConversations();
    // These count against the key's limit on requests, so they keep the slow pace.
    if (service.admitted && performance.now() - lastRead >= pollMs) {
      lastRead = performance.now();
      await Promise.all([loadInbox(), pollChat()]);
    }
    await new Promise((resolve) => setTimeout(resolve, isStarting() ? pollWhileStartingMs : pollMs));
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

if (typeof JSON.rawJSON === "function") {
  addEventListener("hashchange", showPage);
  showPage();
  void poll();
} else {
  find("section", "chat").hidden = true;
  const advice = "It would round large numbers, so an approver could see the wrong value. Update it, or use another.";
  fill(find("div", "banners"), [notice("bad", "This browser is too old", advice)]);
}
