// Lists and tables that hold still while they are read, and export what they show.

import { FILTER, choose, chosen, currentView, pairs } from "./address.js";
import { download } from "./csv.js";
import { h } from "./dom.js";
import { number, stamp } from "./format.js";
import { nameOf } from "./parts.js";
import { set } from "./state.js";

const PAGE = 25;

/** By name: how far each list has been lengthened, and its rows as the reader last saw them. */
const memories = new Map();

/** A list starts afresh under another view, filter, or `variant` of its own. */
function memoryOf(name, variant = "") {
  const question = JSON.stringify([currentView(), pairs(FILTER), variant]);
  if (memories.get(name)?.question !== question) memories.set(name, { question });
  return memories.get(name);
}

/** The first rows of a list, at least up to the one at `including`, and a button for more. */
export function paged(name, rows, draw, page = PAGE, including = -1) {
  const memory = memoryOf(`${name} length`);
  const shown = (memory.shown = Math.max(memory.shown ?? page, including + 1));
  const onclick = () => {
    memory.shown += 2 * page;
    set();
  };
  const more = h("button.more", { onclick }, `Show more (${number(rows.length - shown)} left)`);
  return [draw(rows.slice(0, shown)), rows.length > shown && more];
}

/**
 * Keep the order in which rows were first shown, while their figures follow the server.
 * New rows go last. One that the server no longer lists stays, as `gone`, with no figures.
 * `keysOf(row)` gives the keys under which a row may have been shown, the usual one first.
 * Returns entries of `{key, row, gone}`, and a button that sorts them anew.
 */
export function steady(name, rows, keysOf, variant) {
  const memory = memoryOf(name, variant);
  const waiting = new Set(rows);
  const byKey = new Map(rows.flatMap((row) => keysOf(row).map((key) => [key, row])));
  const earlier = (memory.entries ?? []).map(({ key, row }) =>
    waiting.delete(byKey.get(key)) ? { key, row: byKey.get(key) } : { key, row, gone: true },
  );
  const entries = [...earlier, ...[...waiting].map((row) => ({ key: keysOf(row)[0], row }))];
  // A page that is left open for weeks must not gather gone rows without end.
  const seen = memoryOf(`${name} length`).shown ?? PAGE;
  memory.entries = entries.filter(({ gone }, at) => !gone || at < seen);
  const disordered = memory.entries.slice(0, seen).some(({ row }, at) => row !== rows[at]);
  const onclick = () => {
    memory.entries = null;
    set();
  };
  return [
    memory.entries,
    h("button.again", { onclick, class: !disordered && "unneeded" }, "Sort again"),
  ];
}

/**
 * A table and the buttons that go with it. A column has a `title` and a `cell(row)`; with a
 * `value(row)` it is a number, and sorts. `exported` maps the headings of a CSV file to functions.
 * With `opens`, a press on a row puts its key in the address.
 */
export function table({ name, answer, rows, key, columns, exported, page, opens, variant }) {
  const order = chosen(`sort-${name}`);
  const [sign, by] = order.startsWith("-") ? [-1, order.slice(1)] : [1, order];
  const value = columns.find((column) => column.title === by)?.value;
  const sorted = value ? rows.toSorted((a, b) => sign * (value(a) - value(b))) : rows;
  const [entries, again] = steady(name, sorted, (row) => [key(row)], [order, variant]);
  const kind = (column) => (column.value ? "number" : column.kind);

  function heading(column) {
    const active = column.title === by;
    const next = active && sign > 0 ? "" : `${active ? "" : "-"}${column.title}`;
    const onclick = () => choose({ [`sort-${name}`]: next });
    const sort = active && (sign > 0 ? "ascending" : "descending");
    return h(
      "th",
      { class: kind(column), title: column.about, "aria-sort": sort },
      column.value ? h("button", { onclick }, column.title) : column.title,
    );
  }

  function line({ key, row, gone }) {
    const cell = (column) =>
      h("td", { class: kind(column), "data-label": column.title }, column.cell(row));
    const cells = gone
      ? [cell(columns[0]), h("td.note", { colspan: columns.length - 1 }, "No longer listed")]
      : columns.map(cell);
    return h("tr", { key, ...(opens && opening(key)), class: gone && "gone" }, cells);
  }

  const draw = (some) =>
    h("table.list", h("thead", h("tr", columns.map(heading))), h("tbody", some.map(line)));
  const current = entries.filter(({ gone }) => !gone).map(({ row }) => row);
  const open = opens ? entries.findIndex((entry) => entry.key === chosen("open")) : -1;
  return {
    body: entries.length > 0 && paged(name, entries, draw, page, open),
    actions: [again, exported && exporter(name, answer, exported, current)],
  };
}

function opening(key) {
  function onkeydown(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose({ open: key });
  }
  return { "data-opens": key, tabindex: 0, onclick: () => choose({ open: key }), onkeydown };
}

/** Every line of the file says which stores, days and products it is of. */
export function exporter(name, answer, columns, rows) {
  const applied = (part, value) => () => (answer.ignores.includes(part) ? null : value);
  const about = {
    place: () => answer.place,
    ...(answer.window
      ? { window: () => answer.window, to: () => stamp(answer.as_of) }
      : { from: applied("period", answer.first), to: applied("period", answer.last) }),
    ...(answer.level && { level: () => answer.level }),
    ...(answer.product && { product_filter: applied("product", answer.product) }),
  };
  const onclick = () => download(name, { ...columns, ...about }, rows);
  return h("button", { disabled: !rows.length, onclick }, "Export CSV");
}

/** The columns of a CSV file that say what a combination is. */
export const itemColumns = (names) => ({
  tried: (row) => row.tried.map((item) => nameOf(item, names)).join(" | "),
  bought: (row) => row.items.map((item) => nameOf(item, names)).join(" | "),
  tried_codes: (row) => row.tried.join(" | "),
  bought_codes: (row) => row.items.join(" | "),
});

/** A column of numbers: `show` formats what `value` reads from a row. */
export const figures = (title, value, show = number, about = undefined) => ({
  title,
  about,
  value,
  cell: (row) => show(value(row)),
});

/** What to say when the server has sent only the first `rows` of a list of `count`. */
export function cutShort(rows, count, { wasCut }) {
  if (wasCut) return " This file holds only the first of a longer list, so some may be missing.";
  if (!(rows.length < count)) return "";
  return ` These are the first ${number(rows.length)} of ${number(count)}: a filter finds others.`;
}
