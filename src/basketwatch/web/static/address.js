// The address owns all that the user has chosen: the view, the filter, the sort and the open row.
// It looks like #patterns?store=harbour&days=7&product=belt&sort-patterns=-Visits

import { set } from "./state.js";

export const PLACES = ["store", "region", "scope"];
export const PERIOD = ["days", "from", "to"];
export const FILTER = [...PLACES, ...PERIOD, "level", "product"];

export const currentView = () => location.hash.slice(1).split("?")[0];
const parameters = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

export const chosen = (name) => parameters().get(name) ?? "";
export const allChosen = (name) => parameters().getAll(name);

/** The chosen values of these names, as the pairs of a query. */
export const pairs = (names) => [...parameters()].filter(([name]) => names.includes(name));

/** Give `names` no value, for use in `choose`. */
export const without = (names) => Object.fromEntries(names.map((name) => [name, ""]));

function address(view, query, values) {
  for (const [name, value] of Object.entries(values)) {
    query.delete(name);
    for (const one of [value].flat()) if (one) query.append(name, one);
  }
  return query.size ? `#${view}?${query}` : `#${view}`;
}

/** The address of another view. It keeps the filter, and nothing else. */
export const linkTo = (view, values = {}) =>
  address(view, new URLSearchParams(pairs(FILTER)), values);

/** Change some values, as one step that Back undoes. An empty value is removed. */
export function choose(values, { replace = false } = {}) {
  const next = address(currentView(), parameters(), values);
  if (next !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", next);
  set({ refusal: null });
}

addEventListener("hashchange", () =>
  set({ refusal: null, typed: null, menu: null, candidates: null }),
);
