// The chat page: the composer, and which thread is open.
import { problemOf } from "../core/api.js";
import { button, el, fill, find } from "../core/dom.js";
import { loadConversations } from "../shell/conversations.js";
import { currentUser, setTitle, userField } from "../shell/frame.js";
import { loadInbox } from "../shell/inbox.js";
import { problemNotice } from "../shell/notice.js";
import { currentRoute, link } from "../shell/route.js";
import { service } from "../shell/service.js";
import { chosenTools } from "../tools/picker.js";
import { reopenConversation, reopenRun } from "./reopen.js";
import { scrollToEnd } from "./scroll.js";
import { Thread } from "./thread.js";
import { welcome } from "./welcome.js";

const page = find("section", "chat");
const transcript = find("div", "transcript");
const prompt = find("textarea", "prompt");
const model = find("select", "model");
const save = find("input", "save");
const send = find("button", "send");
const stop = find("button", "stop");
const chatLink = find("a", "chat-link");

const options = () => ({ model: model.value || undefined, tools: chosenTools() });
let thread = new Thread(options);
/** @type {string | undefined} The link that leads back to the open thread. */
let threadLink;

/** Shows the thread that the address names. */
export async function openChat() {
  const { page: kind, id, query } = currentRoute();
  const wanted = id || location.hash === threadLink ? location.hash : link(["chat"]);
  if (wanted === threadLink) {
    update();
    return thread.poll();
  }
  const opened = replaceThread(wanted);
  if (!id) return showWelcome();

  Object.assign(opened, { title: "Opening…", readOnly: "Opening…", saved: true });
  update();
  try {
    if (kind === "runs") await reopenRun(opened, id);
    else await reopenConversation(opened, id, query.get("user") || undefined, query.get("caller") || undefined);
    if (opened !== thread) return opened.close();
    if (!opened.readOnly) userField.value = opened.user ?? "";
  } catch (error) {
    Object.assign(opened, { title: "Chat", readOnly: "Start a new chat to write." });
    const retry = button("Try again", () => ((threadLink = undefined), openChat()));
    fill(opened.element, [problemNotice(problemOf(error), "It could not be opened", retry)]);
  }
  update();
}

export const pollChat = () => thread.poll();

/** @param {string} address */
function replaceThread(address) {
  thread.close();
  const made = (thread = new Thread(options));
  made.saved = save.checked;
  made.addEventListener("change", () => made === thread && changed());
  chatLink.href = threadLink = address;
  fill(transcript, [made.element]);
  scrollToEnd();
  return made;
}

function showWelcome() {
  fill(transcript, [welcome(service.tools, ask)]);
  update();
  focusPrompt();
}

/** On a phone, the focus would raise the keyboard over the page. */
function focusPrompt() {
  if (matchMedia("(any-pointer: coarse)").matches) return;
  prompt.focus();
}

function changed() {
  if (thread.begun && threadLink === link(["chat"])) {
    chatLink.href = threadLink = thread.saved ? link(["chat", thread.id], { user: thread.user }) : link(["chat"], { unsaved: thread.id });
    if (!page.hidden) history.replaceState(null, "", threadLink);
    if (thread.saved) void loadConversations();
  } else if (thread.begun && thread.state !== "running") {
    if (thread.saved) void loadConversations();
    void loadInbox();
  }
  // The button that set the run going has left the page.
  if (thread.state === "running" && document.activeElement === document.body) focusPrompt();
  update();
}

function update() {
  const busy = thread.state !== "idle";
  const hadFocus = document.activeElement === (busy ? send : stop);
  send.hidden = busy;
  stop.hidden = !busy;
  if (hadFocus) prompt.focus();
  prompt.disabled = Boolean(thread.readOnly);
  send.disabled = prompt.disabled || !prompt.value.trim();
  prompt.placeholder = thread.readOnly ?? (thread.state === "waiting" ? "The run is waiting. Decide above, or stop it." : "Ask anything");
  save.checked = thread.saved;
  save.disabled = thread.begun || busy;
  if (!page.hidden) setTitle(thread.title);
}

/** @param {string} question */
function ask(question) {
  if (!thread.begun) thread.user = currentUser();
  if (!thread.element.isConnected) fill(transcript, [thread.element]);
  void thread.ask(question);
  scrollToEnd();
}

function newChat() {
  replaceThread(link(["chat"]));
  if (!page.hidden) history.pushState(null, "", threadLink);
  showWelcome();
}

const composer = find("form", "composer");
composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const question = prompt.value.trim();
  if (!question || thread.state !== "idle") return;
  prompt.value = "";
  ask(question);
});
prompt.oninput = update;
prompt.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});
stop.onclick = () => thread.stop();
page.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && thread.state === "running" && !thread.readOnly) void thread.stop();
});
save.onchange = () => (thread.saved = save.checked);
find("a", "new-chat").onclick = () => {
  threadLink = undefined;
  if (location.hash === link(["chat"])) void openChat(); // The address stays, so nothing else would.
};

userField.addEventListener("change", () => {
  // A conversation belongs to one user.
  if (thread.begun && !thread.readOnly && currentUser() !== thread.user) newChat();
  void loadConversations();
});

service.addEventListener("tools", () => thread.element.isConnected || fill(transcript, [welcome(service.tools, ask)]));
service.addEventListener("models", () => {
  const chosen = model.value;
  fill(model, [model.firstChild, ...service.models.map((id) => el("option", { value: id, selected: id === chosen }, id))]);
});
