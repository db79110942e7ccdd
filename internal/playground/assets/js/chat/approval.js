import { problemOf } from "../core/api.js";
import { button, el, fill, icon } from "../core/dom.js";
import { problemNotice } from "../shell/notice.js";
import { valueView } from "../text/value.js";

/** @param {RunSummary} run */
export function awaitedApprovals(run) {
  return run.pending.filter((pending) => pending.kind === "approval");
}

/**
 * Makes the form that decides all of a run's approvals. It shows every argument in full.
 * @param {RunSummary} run
 * @param {(decisions: Decision[]) => Promise<void>} decide What it throws is shown in the form.
 */
export function approvalForm(run, decide) {
  const calls = awaitedApprovals(run);
  const several = calls.length > 1;
  const questions = calls.map((call, i) => question(call, `verdict-${i}`, several));
  const fault = el("div");

  /** @param {boolean} [approve] The verdict on a single call. */
  const submit = async (approve) => {
    if (!form.reportValidity()) return;
    fields.disabled = true;
    fault.replaceChildren();
    try {
      await decide(questions.map((asked) => asked.decision(approve)));
    } catch (error) {
      fill(fault, [problemNotice(problemOf(error), "The decision was not taken")]);
      fields.disabled = false;
    }
  };
  const actions = several
    ? [button("Send decisions", () => submit(), "primary")]
    : [button("Deny", () => submit(false)), button("Approve", () => submit(true), "primary")];
  const fields = el("fieldset", {}, ...questions.map((asked) => asked.element), el("div", "actions", ...actions));
  // Enter in the field for a reason must not approve anything.
  const form = el("form", { className: "approval", ariaLabel: "Approval", onsubmit: (event) => event.preventDefault() }, fields, fault);
  return form;
}

/**
 * @param {Pending} call
 * @param {string} name
 * @param {boolean} withChoice
 */
function question(call, name, withChoice) {
  const reason = el("input", { maxLength: 2000, placeholder: "Reason (optional)", ariaLabel: `Reason for ${call.name}` });
  const yes = el("input", { type: "radio", name, value: "approve", required: true });
  const no = el("input", { type: "radio", name, value: "deny" });
  const choice = el(
    "div",
    { className: "choice", role: "radiogroup", ariaLabel: `Decision on ${call.name}` },
    el("label", "check", yes, "Approve"),
    el("label", "check", no, "Deny"),
  );
  const heading = el("h2", {}, icon("shield"), el("span", {}, "Run ", el("code", {}, call.name), "?"));
  return {
    element: el("div", "question", heading, valueView(call.args), el("div", "answer", reason, withChoice && choice)),
    /** @type {(approve?: boolean) => Decision} */
    decision: (approve = yes.checked) => ({ tool_call_id: call.tool_call_id, approve, reason: reason.value.trim() || undefined }),
  };
}
