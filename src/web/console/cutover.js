// The tab that rehearses a cut-over, and makes one.
import { ask, code, h, notice } from "./dom.js";
import { findings, task } from "./panels.js";

/** @import {Job, Panel} from "./server.js" */
/**
 * @typedef {{result: string, blocked_seconds: number | null, steps: {step: string, seconds: number}[],
 *   check: Record<string, any>, verification: {result: string} | null, problems: string[],
 *   reverse: {state: string, why: string | null}}} Report
 */

/** The tone and the headline of each result. @type {Record<string, [string, string]>} */
const results = {
  switched: ["good", "The target now takes the writes, and the source none."],
  rehearsed: ["good", "The rehearsal went through, and the source takes the writes again."],
  undone: ["bad", "It was undone: the source takes the writes."],
  refused: ["bad", "It was refused, and no write was blocked."],
  unfinished: ["bad", "It is unfinished, and writes may still be blocked. Run it again."],
};

/** @param {Report} report */
function remarks({ result, blocked_seconds, verification, reverse }) {
  const goesBack = ["possible", "recorded", "started"].includes(reverse.state);
  return [
    blocked_seconds !== null && `Writes were blocked for ${blocked_seconds.toFixed(2)} s.`,
    verification && verification.result !== "equal" && "The two sides are not equal: the Verification tab finds the rows.",
    reverse.why ? `There is no reverse sync: ${reverse.why}.`
      : goesBack && (result === "switched" ? "The target’s changes now go back to the source." : "Reverse sync is possible."),
  ].filter(Boolean).join(" ");
}

/** @param {Record<string, any>[]} reports */
function outcome(reports) {
  const report = /** @type {Report | undefined} */ (reports[0]);
  if (!report) return null;
  const [tone, headline] = results[report.result] ?? results.refused;
  const notable = report.check.checks.filter((/** @type {{level: string}} */ row) => row.level !== "ok");
  const list = findings();
  list.fill([{ ...report.check, checks: notable }]);
  return h("div", { class: "stack" },
    notice(tone, headline, remarks(report)),
    ...report.problems.map((problem) => notice("warn", problem)),
    report.steps.length > 0 && h("section", { class: "card" }, h("ol", { class: "steps", "aria-label": "Steps" },
      ...report.steps.map(({ step, seconds }) =>
        h("li", { class: "busy" }, h("strong", {}, step), h("small", {}, `${seconds.toFixed(3)} s`))))),
    notable.length > 0 && list.element);
}

/** @param {string} name @returns {Panel} */
export function cutover(name) {
  /** @type {Job | undefined} */
  let job;
  const scope = () =>
    h("p", {}, "Unless the job’s file names another fence, that holds for every database on the server of ", code(job?.source), ".");
  const rehearsal = task(name, "rehearse", "Rehearse", "Goes up to the switch, undoes it all, and times it.", [], outcome,
    () => ask(`Rehearse the cut-over of ${name}?`, "Block writes briefly",
      h("p", {}, "Every field is compared. Then the source refuses writes for a moment."), scope()));
  const real = task(name, "cutover", "Cut over", "Switches writes to the target.", [], outcome,
    () => ask(`Cut ${name} over?`, "Block writes on the source",
      h("p", {}, "Every field is compared. Then the source stops taking writes, and stays so."), scope(),
      h("p", {}, "Your application must then write to ", code(job?.target), ".")));
  return {
    element: h("div", { class: "stack" }, rehearsal.element, real.element),
    async refresh(now) {
      job = now;
      rehearsal.element.hidden = real.start.hidden = now.cut_over;
      await Promise.all([rehearsal, real].map((part) => part.refresh?.(now)));
    },
  };
}
