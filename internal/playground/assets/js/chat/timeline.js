import { el, summary } from "../core/dom.js";
import { count, duration, words } from "../text/format.js";
import { toneOf } from "./card.js";

/** Nothing runs while a person decides. A pause this long is cut out, or it would flatten every bar. */
const longPauseMs = 250;

/**
 * Draws a run's model steps and tool calls on one time axis.
 * @param {Run} run
 */
export function timeline({ steps, executions }) {
  const spans = [
    ...steps.map((step) => ({ ...step, label: `Model, step ${step.step}`, hint: step.model, tone: "model" })),
    ...executions.map((call) => ({ ...call, label: call.name, hint: words(call.status), tone: toneOf(call.status) })),
  ].sort((a, b) => a.step - b.step || Number(b.tone === "model") - Number(a.tone === "model") || a.started_ms - b.started_ms);

  let busyUntil = 0;
  let paused = 0;
  /** @type {Map<Timed, number>} */
  const starts = new Map();
  for (const span of spans.toSorted((a, b) => a.started_ms - b.started_ms)) {
    if (span.started_ms - busyUntil > longPauseMs) paused += span.started_ms - busyUntil;
    starts.set(span, span.started_ms - paused);
    busyUntil = Math.max(busyUntil, span.started_ms + span.duration_ms);
  }
  const total = busyUntil - paused || 1;

  const rows = spans.map((span) => {
    const bar = el("span", `bar ${span.tone}`);
    bar.style.left = `min(${(100 * (starts.get(span) ?? 0)) / total}%, 100% - 4px)`;
    bar.style.width = `${(100 * span.duration_ms) / total}%`;
    return el(
      "li",
      { title: `${span.hint}, from ${duration(span.started_ms)}` },
      el(span.tone === "model" ? "span" : "code", "clipped", span.label),
      el("span", "track", bar),
      el("span", "time", duration(span.duration_ms)),
    );
  });
  const facts = [
    duration(total),
    count(steps.length, "step"),
    executions.length && count(executions.length, "call"),
    paused && `${duration(paused)} of waiting left out`,
  ];
  return el(
    "details",
    { className: "timeline", open: executions.length > 0 && rows.length <= 16 },
    summary("Timeline", el("span", "muted", facts.filter(Boolean).join(" · "))),
    el("ol", {}, ...rows),
  );
}
