// The filter by store, class and item, and what passes it.

import { capital } from "./format.js";
import { h } from "./dom.js";
import { set, state } from "./state.js";

export function nameOf(item, names = state.snapshot?.names ?? {}) {
  return Object.hasOwn(names, item) ? names[item] : item;
}

export const byClass = () => Object.keys(state.parts).length > 0;
export const filtering = () => byClass() || state.search.trim() !== "" || state.kind !== "";
export const inStore = (store) =>
  !state.parts.store || store === null || store === state.parts.store;

/** Whether each word of the search is somewhere in these texts. */
export function mentions(...texts) {
  const words = state.search.toLowerCase().split(/\s+/).filter(Boolean);
  const text = words.length ? texts.join("\n").toLowerCase() : "";
  return words.every((word) => text.includes(word));
}

export function holdsSearch({ items, tried }) {
  const all = [...items, ...tried];
  return mentions(...all, ...all.map((item) => nameOf(item)));
}

let last = {};

/** The snapshot's patterns that pass, best first, each with its `index` and its count `here`. */
export function passing() {
  const { snapshot, parts, search } = state;
  if (last.snapshot !== snapshot || last.parts !== parts || last.search !== search) {
    last = { snapshot, parts, search, patterns: select(snapshot, parts) };
  }
  return last.patterns;
}

function select(snapshot, parts) {
  const wanted = Object.entries(parts);
  const classes = Object.keys(snapshot.classes).filter((name) =>
    wanted.every(([part, value]) => snapshot.classes[name][part] === value),
  );
  const countHere = ({ count, class_counts: counts }) =>
    wanted.length
      ? classes.reduce((sum, name) => sum + (Object.hasOwn(counts, name) ? counts[name] : 0), 0)
      : count;
  const patterns = snapshot.patterns
    .map((pattern, index) => ({ ...pattern, index, here: countHere(pattern) }))
    .filter((pattern) => pattern.here > 0 && holdsSearch(pattern));
  // Within some classes, a pattern keeps the share of its score that it earned there.
  const scoreHere = (pattern) => (pattern.score * pattern.here) / pattern.count;
  return wanted.length ? patterns.sort((a, b) => scoreHere(b) - scoreHere(a)) : patterns;
}

/** `parts` is "all", "store" or "none": those of a class that this view can be filtered by. */
export function filterBar(parts, ...others) {
  const offered = ([part, values]) =>
    (parts === "all" || part === parts) && (values.length > 1 || state.parts[part]);
  const choices = partChoices().filter(offered);
  return h(
    "div.filters",
    { role: "search" },
    choices.map(([part, values]) => partPicker(part, values)),
    others,
    h("input", {
      key: "search",
      type: "search",
      placeholder: "Find a product",
      "aria-label": "Find a product",
      value: state.search,
      oninput: (event) => set({ search: event.target.value }),
    }),
    filtering() &&
      h(
        "button.quiet",
        { onclick: () => set({ parts: {}, search: "", kind: "" }) },
        "Clear filters",
      ),
  );
}

function partChoices() {
  const classes = [...Object.values(state.snapshot?.classes ?? {}), state.parts];
  const parts = new Set(classes.flatMap(Object.keys));
  const valuesOf = (part) => new Set(classes.map((one) => one[part]).filter(Boolean));
  return [...parts].map((part) => [part, [...valuesOf(part)].sort()]);
}

function partPicker(part, values) {
  function choose(value) {
    const parts = { ...state.parts, [part]: value };
    if (!value) delete parts[part];
    set({ parts });
  }
  const options = [["", "All"], ...values.map((value) => [value, value])];
  return picker(
    part === "fitted" ? "Class" : capital(part),
    options,
    state.parts[part] ?? "",
    choose,
  );
}

/** `options` are pairs of a value and its label. */
export function picker(label, options, value, choose) {
  return h(
    "label.picker",
    label,
    h(
      "select",
      {
        key: options.join("\n"),
        "aria-label": label,
        value,
        onchange: (event) => choose(event.target.value),
      },
      options.map(([value, text]) => h("option", { value }, text)),
    ),
  );
}
