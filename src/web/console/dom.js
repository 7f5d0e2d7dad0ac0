// Elements are built from nodes and strings, never from markup, so that every name stays text.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return children.flatMap((child) => (child ? [child] : []));
}

/**
 * Replaces only what differs, so that a refresh leaves the focus and a selection where they are.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  merge(parent, present(children).map((child) => (typeof child === "string" ? new Text(child) : child)));
}

/** @param {Node} parent @param {Node[]} wanted */
function merge(parent, wanted) {
  wanted.forEach((node, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.appendChild(node);
    else if (!old.cloneNode().isEqualNode(node.cloneNode())) parent.replaceChild(node, old);
    else if (old !== node) merge(old, [...node.childNodes]);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** @param {string} text @param {() => unknown} act */
export function button(text, act, kind = "") {
  const element = h("button", { type: "button", class: kind }, text);
  element.onclick = act;
  return element;
}

/** @type {Record<string, string>} */
const tones = {
  streaming: "good", finished: "good", "cut-over": "good", copied: "good", equal: "good",
  exact: "good", ok: "good", starting: "busy", copying: "busy", running: "busy", retrying: "warn",
  paused: "warn", undecided: "warn", changed: "warn", warning: "warn", failed: "bad",
  unresponsive: "bad", different: "bad", error: "bad", "not converted": "bad", missing: "bad",
  extra: "bad", "reverse sync": "busy",
};

/** @param {string} word */
export function badge(word) {
  return h("span", { class: `badge ${tones[word] ?? "plain"}` }, word);
}

/** @param {string | null | undefined} text */
export function code(text) {
  return h("code", {}, text);
}

/** @param {string} tone @param {string} message @param {string | null} [hint] */
export function notice(tone, message, hint) {
  return h("div", { class: `notice ${tone}` }, h("strong", {}, message), hint && h("p", {}, hint));
}

/** @param {[string, number][]} shares Each is a tone and a fraction. @param {string} label */
export function bar(shares, label, kind = "") {
  const parts = shares.map(([tone, share]) => {
    const part = h("span", { class: tone });
    part.style.width = `${(100 * share).toFixed(1)}%`;
    return part;
  });
  return h("div", { class: `bar ${kind}`, role: "img", "aria-label": label }, ...parts);
}

/** @param {number | null | undefined} value */
export function count(value) {
  return value === null || value === undefined ? "–" : Math.round(value).toLocaleString("en");
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const PAGE_ROWS = 100;

/**
 * A table that shows a page of its rows at a time, with a filter. A heading that ends in # is that
 * of a column of numbers.
 * @template Row
 * @param {string[]} headings
 * @param {(row: Row) => Child[]} cells
 * @param {string} whenEmpty
 */
export function listing(headings, cells, whenEmpty) {
  /** @type {Row[]} */
  let rows = [];
  let page = 0;
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
  const place = h("span", { class: "muted end" });
  const body = h("div");
  const turn = (/** @type {number} */ by) => () => {
    page += by;
    draw();
  };
  const back = button("Previous", turn(-1));
  const on = button("Next", turn(1));
  const tools = h("div", { class: "row" }, filter, place, back, on);
  const kind = (/** @type {number} */ at) => ({ class: headings[at].endsWith("#") ? "number" : "" });

  function draw() {
    const word = filter.value.toLowerCase();
    const matches = (/** @type {Row} */ row) =>
      Object.values(row ?? {}).some((value) => typeof value === "string" && value.toLowerCase().includes(word));
    const found = word ? rows.filter(matches) : rows;
    const last = Math.max(0, Math.ceil(found.length / PAGE_ROWS) - 1);
    page = Math.max(0, Math.min(page, last));
    const shown = found.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    tools.hidden = rows.length <= 10 && !word;
    back.hidden = on.hidden = !last;
    back.ariaDisabled = String(page === 0);
    on.ariaDisabled = String(page === last);
    const first = page * PAGE_ROWS;
    show(place, shown.length > 0 && `${count(first + 1)}–${count(first + shown.length)} of ${count(found.length)}`);
    const head = h("tr", {}, ...headings.map((text, at) => h("th", kind(at), text.replace("#", ""))));
    const lines = shown.map((row) => h("tr", {}, ...cells(row).map((cell, at) => h("td", kind(at), cell))));
    show(body, shown.length
      ? h("table", {}, h("thead", {}, head), h("tbody", {}, ...lines))
      : h("p", { class: "empty" }, word ? "Nothing matches." : whenEmpty));
  }

  filter.oninput = () => {
    page = 0;
    draw();
  };
  tools.hidden = true;
  return {
    element: h("section", { class: "card stack" }, tools, body),
    /** @param {Row[]} fresh */
    set(fresh) {
      rows = fresh;
      draw();
    },
  };
}

/**
 * Asks in a dialog, and gives whether the answer was yes.
 * @param {string} question @param {string} yes @param {Child[]} content
 * @returns {Promise<boolean>}
 */
export function ask(question, yes, ...content) {
  const dialog = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));
  const buttons = h("div", { class: "row" },
    button("Cancel", () => dialog.close(), "end"), h("button", { class: "primary", value: "yes" }, yes));
  dialog.replaceChildren(
    h("form", { method: "dialog", class: "stack" }, h("h2", { id: "question" }, question), ...content, buttons));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
