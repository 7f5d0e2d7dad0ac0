// The first tab of a job: its stages, its figures, and their recent past.
import { bar, count, duration, h, show } from "./dom.js";
import { call, jobPath } from "./server.js";

/** @import {Counts, Job, Panel, Sample} from "./server.js" */

const RATE_SAMPLES = 4;
const SHARE_SAMPLES = 30;

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {string} title @param {string} tone @param {[number, number][]} points Times and values.
 * @param {(value: number) => string} spell @param {number} least The lowest top of the scale.
 */
function chart(title, tone, points, spell, least) {
  const card = h("section", { class: `card ${tone}` }, h("h2", {}, title));
  if (points.length < 2) {
    card.append(h("p", { class: "empty" }, "Nothing measured yet."));
    return card;
  }
  const [left, right, top, bottom] = [58, 516, 8, 128];
  const peak = Math.max(...points.map(([, value]) => value));
  const unit = 10 ** Math.floor(Math.log10(Math.max(peak, least)));
  const ceiling = Math.ceil(Math.max(peak, least) / unit) * unit;
  const [start, end] = [points[0][0], points[points.length - 1][0]];
  const y = (/** @type {number} */ value) => bottom - (value / ceiling) * (bottom - top);
  const path = points.map(([time, value]) =>
    `${(left + ((time - start) / (end - start)) * (right - left)).toFixed(1)},${y(value).toFixed(1)}`).join(" ");
  const clock = (/** @type {number} */ time) => new Date(time * 1000).toLocaleTimeString("en-GB");
  card.append(svg("svg", { viewBox: "0 0 520 150", role: "img", "aria-label": `${title}: at most ${spell(peak)}` },
    ...[0, ceiling / 2, ceiling].flatMap((value) => [
      svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, spell(value)),
    ]),
    svg("text", { x: left, y: 146 }, clock(start)),
    svg("text", { x: right, y: 146, "text-anchor": "end" }, clock(end)),
    svg("polygon", { class: "area", points: `${left},${bottom} ${path} ${right},${bottom}` }),
    svg("polyline", { class: "curve", points: path })));
  return card;
}

/** @param {Sample} from @param {Sample} to */
function rate(from, to) {
  return (to.copied_rows + to.changes - from.copied_rows - from.changes) / Math.max(to.time - from.time, 0.001);
}

/** @param {Sample[]} history */
function whereTimeGoes(history) {
  const recent = history.slice(-SHARE_SAMPLES);
  const parts = /** @type {const} */ (["source", "store", "target", "idle"]);
  const spent = parts.map((part) =>
    recent.length ? recent[recent.length - 1][`${part}_us`] - recent[0][`${part}_us`] : 0);
  const total = spent.reduce((sum, time) => sum + time);
  const shares = spent.map((time) => time / (total || 1));
  const texts = parts.map((part, at) => `${part} ${Math.round(100 * shares[at])}%`);
  const most = parts[shares.indexOf(Math.max(...shares))];
  const verdict = most === "idle" ? "The job has time to spare." : `The ${most} sets the pace.`;
  return h("section", { class: "card" }, h("h2", {}, "Where the time went in the last minute"),
    bar(parts.map((part, at) => [part, shares[at]]), texts.join(", "), "tall"),
    h("div", { class: "row legend" },
      ...parts.map((part, at) => h("span", { class: part }, h("span", { class: "swatch" }), texts[at])),
      h("span", { class: "muted end" }, total ? verdict : "Nothing measured yet.")));
}

/** Estimates can be low, so nothing is shown as complete until it is. @param {Counts} counts */
export function copyShare(counts) {
  return counts.tables_done === counts.tables ? 1 : Math.min(counts.table_rows / (counts.expected_rows || 1), 0.99);
}

/** @param {Job} job @param {string | undefined} verdict */
function stages(job, verdict) {
  const { counts, stage } = job;
  const isOver = stage === "finished" || job.cut_over;
  const isCopied = isOver || stage === "streaming" || Boolean(job.pos && counts?.tables && copyShare(counts) === 1);
  const isChecked = isCopied || stage === "copying" || job.pos;
  const steps = [
    ["Check", isChecked ? "good" : stage === "starting" ? "busy" : "idle", isChecked ? "passed" : "not yet passed"],
    ["Copy", stage === "copying" ? "busy" : isCopied ? "good" : "idle",
      counts?.tables ? `${count(counts.tables_done)} of ${count(counts.tables)} tables` : isCopied ? "done" : "–"],
    ["Follow", stage === "streaming" || isOver ? "good" : isCopied ? "warn" : "idle",
      job.cut_over ? "done" : stage === "streaming" ? `${duration(job.lag_seconds)} behind` : isCopied ? stage : "–"],
    ["Verify", verdict === "equal" ? "good" : verdict === "running" ? "busy" : verdict ? "bad" : "idle", verdict ?? "not run"],
    ["Cut over", job.cut_over ? "good" : "idle", !job.cut_over ? "not yet" : stage === "cut-over" ? "done" : `reverse sync: ${stage}`],
  ];
  const stuck = job.error && (job.cut_over ? steps[4] : steps.slice(0, 3).find(([, tone]) => tone !== "good"));
  if (stuck) stuck[1] = "bad";
  return h("section", { class: "card" }, h("ol", { class: "steps", "aria-label": "Stages" },
    ...steps.map(([name, tone, note]) => h("li", { class: tone }, h("strong", {}, name), h("small", {}, note)))));
}

/** @param {string} title @param {string} value */
function figure(title, value) {
  return h("section", { class: "card" }, h("span", { class: "muted" }, title), h("span", { class: "figure" }, value));
}

/** @param {string} name @returns {Panel} */
export function overview(name) {
  const element = h("div", { class: "stack" });
  return {
    element,
    async refresh(job) {
      const [past, verification] = await Promise.all(
        ["history", "verify"].map((part) => call("GET", jobPath(name, part))));
      /** @type {Sample[]} */
      const history = past.history;
      /** @type {string[]} */
      const results = verification.reports.map((/** @type {{result: string}} */ report) => report.result);
      const verdict = verification.state === "done" ? (results.find((result) => result !== "equal") ?? results[0])
        : verification.state === "none" ? undefined : verification.state;
      const recent = history.slice(-RATE_SAMPLES);
      show(element, stages(job, verdict),
        h("div", { class: "columns" },
          figure("Lag", duration(job.lag_seconds)),
          figure("Rows a second", count(recent.length > 1 ? rate(recent[0], recent[recent.length - 1]) : null)),
          figure("Rows copied in this run", count(job.counts?.copied_rows)),
          figure("Changes applied in this run", count(job.counts?.changes))),
        h("div", { class: "columns" },
          chart("Lag", "warn", history.flatMap((at) => (at.lag_seconds === null ? [] : [[at.time, at.lag_seconds]])), duration, 1),
          chart("Rows a second", "busy", history.slice(1).map((at, i) => [at.time, rate(history[i], at)]), count, 10)),
        whereTimeGoes(history));
    },
  };
}
