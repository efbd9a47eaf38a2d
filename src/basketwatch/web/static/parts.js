// The pieces that every view is made of.

import { h } from "./dom.js";
import { caption, narrowing } from "./filter.js";
import { capital } from "./format.js";

/** `of` is the resource whose figures the card shows. `ignores` are more parts of the filter. */
export function card({ title, about, actions, name, of, ignores }, ...body) {
  const words = [h("h2", title), of && caption(of, ignores), about && h("p.note", about)];
  return h(
    "section.card",
    { key: title, class: name, "aria-label": title },
    h("header", h("div", words), h("div.actions", actions)),
    body,
  );
}

/** Draw a resource's answer. Until there is one, a card says why not, and never "none". */
export function loaded(title, resource, draw) {
  const { answer, error } = resource;
  if (answer) return draw(answer);
  if (!error) return card({ title }, h("div.empty", { "aria-busy": "true" }, "Counting…"));
  const what = error.isRefusal ? "Not available" : "Could not be loaded";
  return card({ title }, empty(what, `${capital(error.message)}.`));
}

export const empty = (title, hint) => h("div.empty", h("strong", title), hint && h("p", hint));

/** An empty list: either the product filter names nothing, or there is nothing to list. */
export function nothing(answer, title, hint) {
  if (answer.products === 0) return empty("No such product", `None is called “${answer.product}”.`);
  return empty(title, narrowing() ? `${hint} The filter may hide some.` : hint);
}

export function tile(label, value, note) {
  const parts = [h("span.label", label), h("strong", value), h("span.note", note)];
  return h("div.tile", { key: label, role: "group", "aria-label": label }, parts);
}

export const badge = (text, tone, title) => h("span.badge", { class: tone, title }, text);

export const nameOf = (code, names) => (Object.hasOwn(names, code) ? names[code] : code);

export const chip = (code, names, tone) =>
  h("span.chip", { class: tone, title: code }, nameOf(code, names));

/** Every product of a combination, tried and then bought. */
export function chips({ items, tried }, names) {
  const group = (verb, codes) =>
    codes.length > 0 && [h("span.verb", verb), codes.map((code) => chip(code, names, verb))];
  return h("span.chips", group("tried", tried), group("bought", items));
}

export const legend = (...entries) =>
  h(
    "div.legend",
    entries.map(([tone, label]) => h("span", h("i", { class: tone }), label)),
  );

/** What tells a combination from all others, in a list and in the address. */
export const keyOf = (row) => JSON.stringify([row.items, row.tried]);
