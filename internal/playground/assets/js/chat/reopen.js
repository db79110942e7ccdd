// Fills a thread from what the service has stored.
import { address, call, getRun, problemOf } from "../core/api.js";
import { button } from "../core/dom.js";
import { Turn } from "./turn.js";

/** @import { Thread } from "./thread.js" */

const turnsPerPage = 20;

/**
 * @param {Thread} thread
 * @param {string} id
 * @param {string | undefined} user
 * @param {string | undefined} caller
 */
export async function reopenConversation(thread, id, user, caller) {
  /** @type {Conversation} */
  const conversation = await call("GET", address(["v1", "conversations", id], { user, caller }));
  const last = conversation.last_run_id ? await getRun(conversation.last_run_id).catch(ifGone) : undefined;
  Object.assign(thread, { id, user, title: conversation.title || id, begun: true, readOnly: undefined });

  /** @type {string | undefined} */
  let cursor;
  let more = true;
  show(thread, last?.messages ?? conversation.messages, last, async () => {
    if (!more) return [];
    const query = { conversation: id, user, caller: conversation.caller, limit: `${turnsPerPage}`, cursor };
    /** @type {RunList} */
    const page = await call("GET", address(["v1", "runs"], query));
    more = Boolean((cursor = page.next_cursor));
    return page.runs.filter((run) => run.id !== last?.id && (run.user || undefined) === user);
  });
}

/**
 * @param {Thread} thread
 * @param {string} id
 */
export async function reopenRun(thread, id) {
  const run = await getRun(id);
  Object.assign(thread, { title: id, user: run.user, begun: true, readOnly: "This is a stored run. Start a new chat to write." });
  show(thread, run.messages, run, async () => []);
}

/** @param {unknown} error */
function ifGone(error) {
  if (problemOf(error).code !== "not_found") throw error;
  return undefined;
}

/**
 * Shows the latest turns, and the earlier ones a page at a time.
 * @param {Thread} thread
 * @param {Message[]} messages
 * @param {Run | undefined} last
 * @param {() => Promise<RunSummary[]>} earlierRuns Returns the next page, latest first.
 */
function show(thread, messages, last, earlierRuns) {
  thread.messages = messages;
  const starts = messages.flatMap((message, i) => (i === 0 || message.role === "user" ? [i] : []));
  /** @type {Turn[]} */
  const turns = [];
  let hidden = starts.length;
  const detailed = new Set([starts.length - 1]);

  // A transcript has no statuses or times; its runs do.
  const addDetails = async () => {
    for (const { id } of await earlierRuns()) {
      if (!thread.element.isConnected) return;
      const run = await getRun(id);
      const index = starts.findLastIndex((start) => start < run.messages.length);
      if (!turns[index]) continue;
      // A failed run that the conversation left out has the place of the later one that it kept.
      if (!detailed.has(index)) turns[index].finish(run);
      detailed.add(index);
    }
  };
  const showPage = () => {
    for (const end = Math.max(0, hidden - turnsPerPage); hidden > end; ) {
      hidden--;
      turns[hidden] = new Turn(messages.slice(starts[hidden], starts[hidden + 1]));
      earlier.after(turns[hidden].element);
    }
    earlier.hidden = hidden === 0;
    addDetails().catch(() => undefined); // The transcript is whole without them.
  };
  const earlier = thread.element.appendChild(button("Show earlier messages", showPage, "earlier"));
  showPage();
  if (last) thread.adopt(turns[starts.length - 1], last);
}
