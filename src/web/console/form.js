// The form that checks and creates a job.
import { button, h, notice, show } from "./dom.js";
import { findings } from "./panels.js";
import { call, explain, Refusal } from "./server.js";

/** @param {string} label @param {string} name @param {string} placeholder @param {Record<string, string>} [more] */
function field(label, name, placeholder, more) {
  return h("label", {}, label, h("input", { name, placeholder, autocomplete: "off", spellcheck: "false", ...more }));
}

/** @param {string} label @param {string} name @param {Record<string, string>} choices */
function choice(label, name, choices) {
  return h("label", {}, label,
    h("select", { name }, ...Object.entries(choices).map(([value, text]) => h("option", { value }, text))));
}

/** @param {string} url @param {string} password */
function withPassword(url, password) {
  return password ? url.replace(/^(\w+:\/\/[^:@/]*)(:[^@]*)?@/, (_, user) => `${user}:${encodeURIComponent(password)}@`) : url;
}

/** @param {HTMLFormElement} form */
function readJob(form) {
  const data = new FormData(form);
  const text = (/** @type {string} */ name) => String(data.get(name));
  /** @type {Record<string, unknown>} */
  const job = {};
  for (const name of ["name", "command", "tables", "exclude", "existing"]) {
    if (text(name).trim()) job[name] = text(name).trim();
  }
  for (const side of ["source", "target"]) job[side] = withPassword(text(side).trim(), text(`${side}-password`));
  try {
    return { ...JSON.parse(text("more").trim() || "{}"), ...job };
  } catch (error) {
    throw new Refusal("The further options are not JSON.", String(error));
  }
}

export function newJob() {
  const list = findings();
  const state = h("div", { role: "status" });
  const secret = { type: "password", autocomplete: "new-password" };
  /** @type {HTMLFormElement} */
  const form = h("form", { class: "card stack" },
    h("div", { class: "columns" },
      field("Name", "name", "shop", { required: "", maxlength: "48", pattern: "[A-Za-z0-9][A-Za-z0-9_\\-]*" }),
      choice("Job", "command", { migrate: "Migrate: copy, then follow", copy: "Copy once", sync: "Sync: changes only" })),
    h("div", { class: "columns" },
      field("Source", "source", "mysql://app@old-db/shop", { required: "" }),
      field("Source password", "source-password", "", secret)),
    h("div", { class: "columns" },
      field("Target", "target", "postgres://app@new-db/shop", { required: "" }),
      field("Target password", "target-password", "", secret)),
    h("div", { class: "columns" },
      field("Only these tables", "tables", "all, or such as orders,item_*"),
      field("Leave out", "exclude", "none, or such as tmp_*"),
      choice("If a target table has rows", "existing", { "": "Refuse", truncate: "Empty it", drop: "Drop it" })),
    h("label", {}, "Further options, as in a job file",
      h("textarea", { name: "more", rows: "2", class: "code", placeholder: '{"workers": 8, "lossy": {"zero-date": "null"}}' })),
    h("div", { class: "row" }, h("span", { class: "muted" }, "Checking writes nothing."),
      button("Check", () => form.reportValidity() && send(false), "end"),
      h("button", { class: "primary" }, "Check and create")));
  let isBusy = false;

  /** @param {boolean} creates */
  async function send(creates) {
    if (isBusy) return;
    isBusy = list.element.hidden = true;
    show(state, notice("busy", "Checking…"));
    try {
      const job = readJob(form);
      const { reports } = await call("POST", "checks", job);
      const summary = list.fill(reports);
      list.element.hidden = false;
      show(state, summary);
      if (creates && summary.classList.contains("good"))
        location.hash = `#/jobs/${encodeURIComponent((await call("POST", "jobs", job)).name)}`;
    } catch (error) {
      show(state, explain(error));
    }
    isBusy = false;
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    send(true);
  };
  list.element.hidden = true;
  return [h("h1", {}, "New job"), form, state, list.element];
}
