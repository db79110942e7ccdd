import { address, ApiError, call, getRun, problemOf, send } from "../core/api.js";
import { announce, button, el } from "../core/dom.js";
import { readEvents } from "../core/events.js";
import { notice, problemNotice } from "../shell/notice.js";
import { approvalForm, awaitedApprovals } from "./approval.js";
import { Turn } from "./turn.js";

/** @typedef {"idle" | "running" | "waiting"} State A waiting thread's run has paused, or is out of sight. */

/** The conversation on the screen, and its latest run. It sends "change" when its state does. */
export class Thread extends EventTarget {
  element = el("div", "thread");
  // crypto.randomUUID is missing over plain HTTP.
  id = "playground-" + Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("");
  title = "New chat";
  /** @type {string | undefined} */
  user;
  /** Whether the service keeps the transcript. If not, each request carries it. */
  saved = true;
  /** Whether the service has taken a message. */
  begun = false;
  /** @type {string | undefined} Why no message can be added. */
  readOnly;
  /** @type {State} */
  state = "idle";
  /** @type {Message[]} */
  messages = [];

  #options;
  #turn = new Turn([]);
  #question = "";
  #runId = "";
  #stored = false;
  #stopWanted = false;
  /** The calls that a waiting run was last seen to wait for. */
  #awaited = "";
  #connection = new AbortController();

  /** @param {() => JsonObject} options Returns the request's fields that the user has chosen. */
  constructor(options) {
    super();
    this.#options = options;
  }

  /** @param {string} question */
  async ask(question) {
    if (this.state !== "idle") return;
    const message = { role: "user", content: question };
    const transcript = this.saved ? { conversation: this.id, messages: [message] } : { messages: [...this.messages, message] };
    const body = { ...this.#options(), user: this.user, ...transcript, stream: true };
    const turn = new Turn([message], body);
    this.element.append(turn.element);
    if (!this.begun) this.title = question.slice(0, 80);
    this.#question = question;
    this.#start(turn, "", this.saved);
    try {
      const response = await send("POST", "v1/chat", { body, signal: this.#connection.signal });
      this.begun = true;
      this.#runId = response.headers.get("X-Run-Id") ?? "";
      if (this.#stopWanted) void this.stop();
      await this.#watch(response);
    } catch (error) {
      this.#refused(error);
    }
  }

  /**
   * Takes over a stored run that this page did not begin.
   * @param {Turn} turn
   * @param {Run} run
   */
  adopt(turn, run) {
    this.#start(turn, run.id, true);
    if (run.status === "running") void this.#follow();
    else this.#settle(run);
  }

  async stop() {
    this.#stopWanted = true;
    if (!this.#stored) return this.#connection.abort(); // The service cancels a plain run when its client leaves.
    if (!this.#runId) return;
    try {
      /** @type {Run} */
      const run = await call("POST", address(["v1", "runs", this.#runId, "cancel"]));
      if (this.state === "waiting") await this.#catchUp(run);
    } catch (error) {
      this.#turn.element.append(problemNotice(problemOf(error), "The run could not be stopped"));
    }
  }

  /** Looks whether a waiting run has moved on, as when someone else has decided. */
  async poll() {
    if (this.state !== "waiting") return;
    const run = await getRun(this.#runId).catch(() => undefined); // The next poll tries again.
    if (run?.id === this.#runId && this.state === "waiting") await this.#catchUp(run);
  }

  /** Leaves the thread. A stored run goes on without the page. */
  close() {
    this.#connection.abort();
  }

  /**
   * @param {Turn} turn
   * @param {string} runId
   * @param {boolean} stored
   */
  #start(turn, runId, stored) {
    for (const stale of this.element.querySelectorAll(".notice button")) stale.remove();
    this.#turn = turn;
    this.#runId = runId;
    this.#stored = stored;
    this.#stopWanted = false;
    this.#connection = new AbortController();
    turn.begin();
    this.#enter("running");
  }

  /** @param {State} state */
  #enter(state) {
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Run} run */
  async #catchUp(run) {
    if (run.status !== "requires_action" || JSON.stringify(run.pending) !== this.#awaited) await this.#follow();
  }

  async #follow() {
    this.#enter("running");
    try {
      const response = await send("GET", address(["v1", "runs", this.#runId, "events"]), { signal: this.#connection.signal });
      this.#turn.clear();
      await this.#watch(response);
    } catch (error) {
      this.#lost(error);
    }
  }

  /** @param {Response} response A stream of the run's events. */
  async #watch(response) {
    this.#turn.begin();
    this.#enter("running");
    try {
      for await (const { name, data } of readEvents(response)) {
        if (name === "done") return this.#settle(/** @type {Run} */ (data));
        this.#turn.apply(name, data);
      }
      this.#lost(undefined);
    } catch (error) {
      this.#lost(error);
    }
  }

  /** @param {Run} run */
  #settle(run) {
    // The service is stopping or has lost its storage, and will resume the run.
    if (run.status === "running") return this.#lost(run.error && new ApiError(run.error));
    if (this.messages.length && JSON.stringify(run.messages[0]) !== JSON.stringify(this.messages[0])) {
      const cause = "They belong to another key, or the service no longer has them.";
      this.#turn.element.before(notice("warn", "The model did not see the messages above", cause));
    }
    if (!run.error || run.executions.length) this.messages = run.messages; // "Ask again" must not ask twice.
    this.#awaited = JSON.stringify(run.pending);
    const paused = run.status === "requires_action";
    this.#stored ||= paused;
    const question = this.#question;
    const retry = question && button("Ask again", () => this.ask(question));
    this.#turn.finish(run, { retry, question: paused && this.#askAbout(run) });
    announce(paused ? "The run is waiting." : run.output.slice(0, 1000));
    this.#enter(paused ? "waiting" : "idle");
  }

  /** @param {Run} run */
  #askAbout(run) {
    if (!awaitedApprovals(run).length) {
      return notice("plain", "Waiting for a client", "The program that began this run has to answer its calls. Stop the run to close them.");
    }
    return approvalForm(run, async (decisions) => {
      const options = { body: { decisions, stream: true }, signal: this.#connection.signal };
      this.#enter("running"); // Or a poll would follow the run too.
      try {
        void this.#watch(await send("POST", address(["v1", "runs", run.id, "approvals"]), options));
      } catch (error) {
        this.#enter("waiting");
        throw error;
      }
    });
  }

  /** @param {unknown} error Why a stream ended before its run did. */
  #lost(error) {
    if (!this.#stored) {
      const title = this.#stopWanted ? "Stopped" : "The connection was lost";
      this.#turn.interrupt(notice(this.#stopWanted ? "plain" : "bad", title, "This chat is not saved, so the model will not see this turn."));
      return this.#enter("idle");
    }
    const problem = problemOf(error);
    const reconnect = button("Reconnect", () => this.#follow());
    this.#awaited = "";
    this.#turn.interrupt(
      problem.code === "unreachable"
        ? notice("warn", "The connection was lost", "The run is stored, and goes on without this page.", reconnect)
        : problemNotice(problem, "The run could not be followed", reconnect),
    );
    this.#enter("waiting");
  }

  /** @param {unknown} error Why no run began. */
  #refused(error) {
    if (this.#connection.signal.aborted) return this.#lost(error);
    const problem = problemOf(error);
    /** @param {boolean} saved */
    const retry = (saved) => {
      this.saved = saved;
      this.#turn.element.remove();
      return this.ask(this.#question);
    };
    const unsaved = problem.code === "storage_unavailable" && button("Go on without saving", () => retry(false));
    this.#turn.interrupt(problemNotice(problem, "The request was refused", button("Try again", () => retry(this.saved)), unsaved));
    this.#enter("idle");
  }
}
