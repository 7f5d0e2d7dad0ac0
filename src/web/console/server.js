// Calls to the API, which openapi.json describes.
import { ask, h, notice } from "./dom.js";

/**
 * @typedef {Record<"idle_us" | "source_us" | "store_us" | "target_us" | "copied_rows" | "changes", number>} Totals
 * @typedef {Totals & Record<"expected_rows" | "table_rows" | "tables" | "tables_done", number>} Counts
 * @typedef {Totals & {time: number, lag_seconds: number | null}} Sample
 * @typedef {{name: string, stage: string, lag_seconds: number | null, pos: string | null,
 *   error: string | null, hint: string | null, source: string | null, target: string | null,
 *   running: boolean, paused: boolean, cut_over: boolean, restart_in_seconds: number | null, counts: Counts | null}} Job
 * @typedef {{state: string, ended: string | null, status: number | null, error: string | null,
 *   hint: string | null, reports: any[]}} Task
 * @typedef {{element: HTMLElement, refresh?: (job: Job) => Promise<void>}} Panel
 */

export class Refusal extends Error {
  /** @param {string} message @param {string | null} hint */
  constructor(message, hint) {
    super(message);
    this.hint = hint;
  }
}

/** @param {unknown} error */
export function explain(error) {
  return error instanceof Refusal ? notice("bad", error.message, error.hint) : notice("bad", String(error));
}

/** @type {Promise<boolean> | null} */
let asking = null;
let hasDeclined = false;

async function askForToken() {
  const input = h("input", { type: "password", required: "", autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const isGiven = await ask(
    sessionStorage.getItem("token") ? "That is not the server’s token" : "This needs the server’s token", "Continue",
    h("p", { class: "muted" }, "It is in the server’s --token-file, or else in .serve/token in its folder. This tab keeps it until it is closed."),
    h("label", {}, "Token", input));
  if (isGiven) sessionStorage.setItem("token", input.value.trim());
  hasDeclined = !isGiven;
  asking = null;
  return isGiven;
}

/** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function call(method, path, body) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const response = await fetch(`api/v1/${path}`, {
      method,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: body && JSON.stringify(body),
    });
    const answer = response.status === 204 ? null : await response.json();
    if (response.ok) return answer;
    const mayAsk = response.status === 401 && !(hasDeclined && method === "GET");
    if (!mayAsk || !(await (asking ??= askForToken()))) throw new Refusal(answer.error, answer.hint);
  }
}

/** @param {string} name */
export function jobPath(name, part = "") {
  return `jobs/${encodeURIComponent(name)}${part && `/${part}`}`;
}
