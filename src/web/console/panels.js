// The tabs of a job that list something.
import { badge, bar, button, code, count, h, listing, notice, show } from "./dom.js";
import { call, explain, jobPath } from "./server.js";

/** @import {Panel, Task} from "./server.js" */
/** @typedef {Record<string, any>} Entry One of a report's list. */

/** What needs attention comes first. @param {Entry[]} rows @param {string} member @param {string[]} order */
function worstFirst(rows, member, order) {
  return [...rows].sort((a, b) => order.indexOf(a[member]) - order.indexOf(b[member]));
}

/** @param {string} name @returns {Panel} */
export function tables(name) {
  const list = listing(["Table", "State", "Progress", "Rows#"], (/** @type {Entry} */ row) => {
    const share = row.state === "copied" ? 1 : Math.min(row.rows / (row.expected_rows || 1), 0.99);
    return [code(row.table), badge(row.state), bar([[share === 1 ? "good" : "busy", share]], `${Math.round(100 * share)}%`),
      row.state === "copied" ? count(row.rows) : `${count(row.rows)} of about ${count(row.expected_rows)}`];
  }, "A job lists its tables while it runs.");
  return {
    element: list.element,
    async refresh() {
      const answer = await call("GET", jobPath(name, "tables"));
      list.set(worstFirst(answer.tables, "state", ["copying", "waiting", "copied"]));
    },
  };
}

/** @param {string} name @returns {Panel} */
export function log(name) {
  const list = listing(["Time", "Level", "Message"], (/** @type {Entry} */ row) => [
    new Date(row.time).toLocaleTimeString("en-GB"), badge(row.level),
    code(row.hint ? `${row.message}\n${row.hint}` : row.message),
  ], "Nothing has been logged.");
  return {
    element: list.element,
    async refresh() {
      list.set((await call("GET", jobPath(name, "log"))).log.reverse());
    },
  };
}

/**
 * Something that the server runs on request, with the result of its last run.
 * @param {string} name @param {string} part @param {string} verb @param {string} about
 * @param {HTMLElement[]} lists @param {(reports: Entry[], task: Task) => HTMLElement | null} fill Gives a summary.
 * @param {() => Promise<boolean>} [confirm]
 * @returns {Panel & {start: HTMLElement}}
 */
export function task(name, part, verb, about, lists, fill, confirm) {
  const [state, problem] = [h("div", { class: "stack", role: "status" }), h("div", { role: "alert", hidden: "" })];
  const results = h("div", { class: "stack", hidden: "" }, ...lists);
  let seen = "";
  /** @param {Task} now */
  function draw(now) {
    if (seen === now.state + now.ended) return;
    seen = now.state + now.ended;
    results.hidden = !now.reports.length || !lists.length;
    show(state,
      now.state === "none" && h("p", { class: "card empty" }, "Not run since the server started."),
      now.state === "running" && notice("busy", "Running…"),
      (now.state === "failed" || now.error) && notice("bad", now.error ?? "It did not finish.", now.hint),
      (now.state === "done" || now.reports.length > 0) && fill(now.reports, now),
      now.ended && h("span", { class: "muted" }, `As of ${new Date(now.ended).toLocaleString("en-GB")}`));
  }
  const start = button(verb, async () => {
    problem.hidden = true;
    try {
      if (!confirm || (await confirm())) draw(await call("POST", jobPath(name, part)));
    } catch (error) {
      problem.hidden = false;
      show(problem, explain(error));
    }
  }, "primary end");
  return {
    element: h("div", { class: "stack" },
      h("div", { class: "row" }, h("p", { class: "muted" }, about), start), problem, state, results),
    start,
    async refresh() {
      draw(await call("GET", jobPath(name, part)));
    },
  };
}

export function findings() {
  const list = listing(["Level", "Object", "Finding", "Fix"],
    (/** @type {Entry} */ row) => [badge(row.level), code(row.object), row.message, code(row.fix)], "No findings.");
  return {
    element: list.element,
    /** @param {Entry[]} reports */
    fill(reports) {
      list.set(worstFirst(reports.flatMap((report) => report.checks), "level", ["error", "warning", "note", "ok"]));
      return reports.length && reports.every((report) => report.result === "passed")
        ? notice("good", "The checks passed.") : notice("bad", "The checks failed.", "Each error below has its fix.");
    },
  };
}

/** @param {string} name */
export function checks(name) {
  const { element, fill } = findings();
  return task(name, "check", "Run the checks", "Settings, privileges and schema of both servers.", [element], fill);
}

/** @param {string} name */
export function schema(name) {
  const list = listing(["Object", "Kind", "Result", "Note"],
    (/** @type {Entry} */ row) => [code(row.object), row.kind, badge(row.result), row.note], "No objects.");
  return task(name, "schema", "Make the report", "How each object of the source converts for the target.", [list.element], (reports) => {
    const order = ["not converted", "changed", "exact"];
    const objects = reports.flatMap((report) => report.objects);
    const counts = order.map((result) => objects.filter((object) => object.result === result).length);
    list.set(worstFirst(objects, "result", order));
    return notice(counts[0] ? "warn" : "good", order.map((result, at) => `${count(counts[at])} ${result}`).reverse().join(", "));
  });
}

/** @param {Entry} verdict @returns {Entry[]} */
function differencesOf(verdict) {
  return verdict.differences.flatMap((/** @type {Entry} */ row) =>
    (row.columns.length ? row.columns : [{}]).map((/** @type {Entry} */ column) =>
      ({ table: verdict.table, kind: row.kind, key: row.key, ...column })));
}

/** @param {string} name */
export function verification(name) {
  const differences = listing(["Table", "Row", "Difference", "Column", "On the source", "On the target"],
    (/** @type {Entry} */ row) =>
      [code(row.table), code(row.key), badge(row.kind), code(row.column), code(row.source), code(row.target)], "");
  const verdicts = listing(["Table", "Result", "Rows#", "Missing#", "Extra#", "Changed#", "Notes"],
    (/** @type {Entry} */ row) => [code(row.table), badge(row.result),
      ...[row.rows, row.missing, row.extra, row.changed].map(count),
      [row.problem, ...row.schema, ...row.notes].filter(Boolean).join("; ")], "No tables.");
  return task(name, "verify", "Verify now", "Compares every field of every row, while the source stays in use.",
    [differences.element, verdicts.element], (reports, { status }) => {
      const all = reports.flatMap((report) => report.tables);
      const unequal = all.filter((table) => table.result !== "equal");
      const examples = unequal.flatMap(differencesOf);
      differences.set(examples);
      differences.element.hidden = !examples.length;
      verdicts.set(worstFirst(all, "result", ["different", "undecided", "equal"]));
      const rows = all.reduce((sum, table) => sum + table.rows, 0);
      return status === 0
        ? notice("good", `Equal: every field of ${count(rows)} rows in ${count(all.length)} tables.`)
        : notice("bad", `Not equal: ${count(unequal.length)} of ${count(all.length)} tables.`,
          reports.find((report) => report.note)?.note ?? "dbweir verify --repair corrects the target.");
    });
}

/** @param {string} name @param {string} member @param {string} about @param {Record<string, string>} columns */
function records(name, member, about, columns) {
  const list = listing(["Table", "Row", ...Object.values(columns), "At"], (/** @type {Entry} */ row) =>
    [`${row.db}.${row.name}`, row.row_key, ...Object.keys(columns).map((column) => row[column]), row.pos].map(code),
  "The target has recorded none.");
  return task(name, "records", "Read from the target", about, [list.element], (reports) => {
    list.set(reports.flatMap((report) => report[member]));
    return reports.length ? null : notice("plain", "Only a database keeps such records.");
  });
}

/** @param {string} name */
export function conflicts(name) {
  return records(name, "conflicts", "The latest 200 rows that were not as the log expected, and which side won.",
    { problem: "Problem", kept: "Kept", source_row: "On the source", target_row: "On the target" });
}

/** @param {string} name */
export function altered(name) {
  return records(name, "altered", "The latest 200 values that a --lossy policy altered.",
    { column_name: "Column", policy: "Policy", source_value: "On the source" });
}
