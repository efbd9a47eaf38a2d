// The pieces that every view is made of.

import { download } from "./csv.js";
import { h } from "./dom.js";
import { filtering, nameOf } from "./filters.js";
import { number } from "./format.js";
import { set, state } from "./state.js";

const PAGE = 25;
const MOST_CHIPS = 8;

export function card({ title, about, actions, name }, ...body) {
  return h(
    "section.card",
    { key: title, class: name, "aria-label": title },
    h("header", h("div", h("h2", title), about && h("p.note", about)), h("div.actions", actions)),
    body,
  );
}

export const empty = (title, hint) => h("div.empty", h("strong", title), hint && h("p", hint));

/** An empty state, which blames the filter if there is one. */
export const nothing = (title, hint) =>
  filtering()
    ? empty("Nothing matches the filters", "Clear them to see everything.")
    : empty(title, hint);

export const noSnapshot = () =>
  empty("No patterns yet", "They appear with the first snapshot, soon after the first receipts.");

export const needsEngine = () =>
  empty(
    "Not available here",
    "This server shows published records only. Open a miner's dashboard.",
  );

export function tile(label, value, note, chart) {
  return h("div.tile", h("span.label", label), h("strong", value), h("span.note", note), chart);
}

export const badge = (text, tone, title) => h("span.badge", { class: tone, title }, text);

export function chips({ items, tried }, names) {
  const group = (verb, codes) =>
    codes.length > 0 && [
      h("span.verb", verb),
      codes
        .slice(0, MOST_CHIPS)
        .map((code) => h("span.chip", { class: verb, title: code }, nameOf(code, names))),
      codes.length > MOST_CHIPS && h("span.note", `and ${codes.length - MOST_CHIPS} more`),
    ];
  return h("span.chips", group("tried", tried), group("bought", items));
}

export const legend = (...entries) =>
  h(
    "div.legend",
    entries.map(([tone, label]) => h("span", h("i", { class: tone }), label)),
  );

/** The columns of a CSV file that say what an itemset is. */
export const ITEM_COLUMNS = {
  tried: (row) => row.tried.map((item) => nameOf(item)).join(" | "),
  bought: (row) => row.items.map((item) => nameOf(item)).join(" | "),
  tried_codes: (row) => row.tried.join(" | "),
  bought_codes: (row) => row.items.join(" | "),
};

export function exporter(name, columns, rows) {
  return h(
    "button",
    { disabled: !rows.length, onclick: () => download(name, columns, rows) },
    "Export CSV",
  );
}

/** How the user has sorted and lengthened the list of this name. */
function listState(name, page) {
  const own = { shown: page, ...state.tables[name] };
  return [own, (values) => set({ tables: { ...state.tables, [name]: { ...own, ...values } } })];
}

/** The first rows of a list, and a button for more. */
export function paged(name, rows, draw, page = PAGE) {
  const [{ shown }, change] = listState(name, page);
  const more = h(
    "button.more",
    { onclick: () => change({ shown: shown + 2 * page }) },
    `Show more (${number(rows.length - shown)} left)`,
  );
  return [draw(rows.slice(0, shown)), rows.length > shown && more];
}

/** A column has a `title` and a `cell(row)`. With a `value(row)` it is a number, and sorts. */
export function table(name, columns, rows, { open, page = PAGE } = {}) {
  const [{ by, sign }, change] = listState(name, page);
  const sorter = columns.find((column) => column.title === by)?.value;
  const sorted = sorter ? [...rows].sort((a, b) => sign * (sorter(a) - sorter(b))) : rows;
  const kind = (column) =>
    [column.value && "number", column.minor && "minor"].filter(Boolean).join(" ");

  function heading(column) {
    const active = column.title === by;
    const next = active && sign > 0 ? { by: null } : { by: column.title, sign: active ? 1 : -1 };
    return h(
      "th",
      {
        class: kind(column),
        title: column.about,
        "aria-sort": active && (sign > 0 ? "ascending" : "descending"),
      },
      column.value ? h("button", { onclick: () => change(next) }, column.title) : column.title,
    );
  }

  const line = (row) =>
    h(
      "tr",
      open ? pressable(() => open(row)) : {},
      columns.map((column) => h("td", { class: kind(column) }, column.cell(row))),
    );
  const draw = (some) =>
    h(
      "div.scroll",
      h("table", h("thead", h("tr", columns.map(heading))), h("tbody", some.map(line))),
    );
  return paged(name, sorted, draw, page);
}

function pressable(press) {
  return {
    class: "pressable",
    tabindex: 0,
    onclick: press,
    onkeyup: (event) => event.key === "Enter" && press(),
  };
}
