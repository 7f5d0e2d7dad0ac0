// The pages, which the part of the address after # chooses, and their refresh.
import { cutover } from "./cutover.js";
import { ask, badge, bar, button, code, count, duration, h, listing, notice, show } from "./dom.js";
import { newJob } from "./form.js";
import { copyShare, overview } from "./overview.js";
import * as panels from "./panels.js";
import { call, explain, jobPath, Refusal } from "./server.js";

/** @import {Job, Panel} from "./server.js" */
/** @typedef {{version: string, serves: boolean, cuts_over: boolean, jobs: Job[]}} Fleet */
/** @typedef {{elements: HTMLElement[], refresh?: (fleet: Fleet) => unknown}} Page */

const REFRESH_MS = 1500;

/** The first two are all that a job which listens by itself has. @type {[string, string, (name: string) => Panel][]} */
const tabs = [
  ["overview", "Overview", overview], ["tables", "Tables", panels.tables],
  ["checks", "Checks", panels.checks], ["schema", "Schema", panels.schema],
  ["verify", "Verification", panels.verification], ["conflicts", "Conflicts", panels.conflicts],
  ["altered", "Altered values", panels.altered], ["cutover", "Cut-over", cutover],
  ["log", "Log", panels.log],
];

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {Job} job */
function stageOf({ stage, cut_over }) {
  return h("span", { class: "row" }, badge(stage), cut_over && stage !== "cut-over" && badge("reverse sync"));
}

/** @param {Job} job */
function progress({ counts, error, stage }) {
  if (error) return error.length > 120 ? `${error.slice(0, 120)}…` : error;
  if (stage === "standby") return "Another process runs this job";
  if (counts && stage === "copying")
    return bar([["busy", copyShare(counts)]], `${counts.tables_done} of ${counts.tables} tables copied`);
  return counts && `${count(counts.changes)} changes`;
}

/** @returns {Page} */
function jobsPage() {
  const list = listing(["Job", "Stage", "From and to", "Lag#", "Progress"], (/** @type {Job} */ job) => [
    h("a", { href: `#/${jobPath(job.name)}` }, h("strong", {}, job.name)), stageOf(job),
    code(job.source && `${job.source}\n${job.target}`), duration(job.lag_seconds), progress(job),
  ], "No jobs yet. Create one, or put a job file in the server’s folder.");
  const create = h("a", { class: "button primary end", href: "#/new", hidden: "" }, "New job");
  return {
    elements: [h("div", { class: "row" }, h("h1", {}, "Jobs"), create), list.element],
    refresh({ serves, jobs }) {
      create.hidden = !serves;
      list.set(jobs);
    },
  };
}

/** @param {string} name */
async function remove(name) {
  const keep = h("input", { type: "checkbox" });
  if (!(await ask(`Remove ${name}?`, "Remove the job",
    h("p", {}, "The job stops, and its progress is cleared from the target. The tables that it wrote stay, but the folder of a job that was made here is deleted."),
    h("label", { class: "row" }, keep, "Leave the target alone, as when it cannot be reached")))) return;
  await call("DELETE", jobPath(name) + (keep.checked ? "?keep=records" : ""));
  location.hash = "#/";
}

/** @param {string} name @param {string} tab @returns {Page} */
function jobPage(name, tab) {
  const [id, , open] = tabs.find(([key]) => key === tab) ?? tabs[0];
  const panel = open(name);
  const [stage, route] = [h("span", { class: "row" }), h("div", { class: "muted code" })];
  const [trouble, refusal] = [h("div", { hidden: "" }), h("div", { role: "alert", hidden: "" })];
  let resumes = false;
  const act = (/** @type {() => Promise<unknown>} */ action) => async () => {
    refusal.hidden = true;
    await action().catch((error) => {
      refusal.hidden = false;
      show(refusal, explain(error));
    });
    refresh();
  };
  const toggle = button("Pause", act(() => call("POST", jobPath(name, resumes ? "resume" : "pause"))), "end");
  const discard = button("Remove", act(() => remove(name.split(":")[0])), "danger");
  const links = tabs.map(([key, title]) =>
    h("a", { href: `#/${jobPath(name, key)}`, ...(key === id && { "aria-current": "page" }) }, title));
  return {
    elements: [h("div", {}, h("div", { class: "row" }, h("h1", {}, name), stage, toggle, discard), route),
      refusal, trouble, h("nav", { class: "tabs", "aria-label": "Job" }, ...links), panel.element],
    async refresh({ serves, cuts_over, jobs }) {
      const job = jobs.find((one) => one.name === name) ?? jobs.find((one) => one.name.startsWith(`${name}:`));
      if (!job) throw new Refusal(`There is no job named ${name}.`, null);
      for (const element of [discard, ...links.slice(2)]) element.hidden = !serves;
      links[tabs.findIndex(([key]) => key === "cutover")].hidden = !cuts_over;
      resumes = job.paused || !job.running;
      toggle.hidden = job.stage === "cut-over";
      show(toggle, job.paused ? "Resume" : resumes ? "Start now" : "Pause");
      show(stage, stageOf(job), job.paused && job.stage !== "paused" && " set to pause");
      show(route, job.source && `${job.source}  →  ${job.target}`);
      const problem = job.error ? notice(job.stage === "retrying" ? "warn" : "bad", job.error, job.hint)
        : job.stage === "standby" && notice("plain", "Another process runs this job.", "This one takes over when that one ends, or is silent for 5 seconds.");
      if (problem && job.restart_in_seconds !== null)
        problem.append(h("p", { class: "muted" }, `It starts again in ${duration(job.restart_in_seconds)}.`));
      trouble.hidden = !problem;
      show(trouble, problem);
      await panel.refresh?.(job);
    },
  };
}

/** @type {Page} */
let page = { elements: [] };
let timer = 0;

async function refresh() {
  const [shown, offline] = [page, find("#offline")];
  try {
    /** @type {Fleet} */
    const fleet = await call("GET", "jobs");
    show(find("#version"), fleet.version);
    await shown.refresh?.(fleet);
    offline.hidden = true;
  } catch (error) {
    offline.hidden = shown !== page;
    show(offline, error instanceof Refusal ? error.message : "The server does not answer, so this may be out of date.");
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

function route() {
  const [, kind, name, tab] = location.hash.split("/").map(decodeURIComponent);
  const wasOnTab = document.activeElement?.closest(".tabs");
  page = kind === "new" ? { elements: newJob() } : name ? jobPage(name, tab) : jobsPage();
  document.title = `${name ?? (kind === "new" ? "New job" : "Jobs")} · dbweir`;
  find("main").replaceChildren(...page.elements);
  ((wasOnTab && find(".tabs [aria-current]")) || find("main")).focus({ preventScroll: true });
  refresh();
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
find("#theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
};
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", refresh);
route();
