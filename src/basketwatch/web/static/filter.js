// The one filter, and the caption that says what each figure is of.
// A caption is made from the server's answer, so it names what was counted, not what was asked.

import { FILTER, PERIOD, PLACES, choose, chosen, pairs, without } from "./address.js";
import { choices } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { saved, set, state } from "./state.js";

export const LEVELS = { sku: "Product", style: "Style", category: "Category" };
const TYPING_MS = 250;
const OUTDATED_SECONDS = 15;

/** Store 2 comes before store 10. */
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export const filtering = () => pairs(FILTER).length > 0;

/** Whether more than a place is chosen. */
export const narrowing = () => pairs(FILTER).length > pairs(PLACES).length;

/** A `plain` bar leaves a phone's first screen to the view: it offers the place alone. */
export function filterBar(plain) {
  const isBrief = plain && !narrowing();
  return h(
    "div.filters.filter",
    { role: "search", class: isBrief && "brief" },
    placePicker(),
    !saved && periodPickers(),
    !saved && levelPicker(),
    productBox(),
    filtering() && h("button.quiet", { onclick: clear }, "Clear filters"),
  );
}

function clear() {
  clearTimeout(typing);
  state.typed = null;
  choose({ ...without(FILTER), ...forgetOtherScope("", "") });
}

/** `options` are pairs of a value and its label, or of a group's name and its options. */
export function picker(label, options, value, onchoose) {
  const option = ([own, text]) =>
    Array.isArray(text)
      ? text.length > 0 && h("optgroup", { label: own }, text.map(option))
      : h("option", { key: own, value: own }, text);
  const onchange = (event) => onchoose(event.target.value);
  return h(
    "label.picker",
    { key: label },
    h("span", label),
    h("select", { "aria-label": label, value, onchange }, options.map(option)),
  );
}

function placePicker() {
  const { stores, everywhere, scoped_by: scopedBy } = choices();
  const [[kind, name] = []] = pairs(PLACES);
  const named = (own) => {
    const names = new Set(stores.map((store) => store[own]).concat(own === kind ? name : []));
    return [...names]
      .filter(Boolean)
      .sort(byName)
      .map((one) => [`${own}:${one}`, one]);
  };
  const ownScopes = (scopedBy && !PLACES.includes(scopedBy)) || kind === "scope";
  const options = [
    ["", everywhere],
    ["Regions", named("region")],
    [format.capital(scopedBy ?? "scope"), ownScopes ? named("scope") : []],
    ["Stores", named("store")],
  ];
  function onchoose(value) {
    const [, own, place] = value.match(/^(\w+):(.*)$/s) ?? [];
    choose({ ...without(PLACES), ...(own && { [own]: place }), ...forgetOtherScope(own, place) });
  }
  return picker("Store", options, kind ? `${kind}:${name}` : "", onchoose);
}

/** Each scope has products of its own, so a lookup does not go along into another. */
function forgetOtherScope(kind, name) {
  const scopesOf = (own, place) => {
    const stores = choices().stores.filter((store) => !own || store[own] === place);
    return JSON.stringify([...new Set(stores.map((store) => store.scope))].sort());
  };
  const same = scopesOf(kind, name) === scopesOf(...(pairs(PLACES)[0] ?? []));
  return same ? {} : without(["item", "tried", "open", "theme"]);
}

function periodPickers() {
  const { first, last, days: usual } = choices();
  const [from, to] = [chosen("from"), chosen("to")];
  const lengths = [...new Set([1, 7, 28, 91, usual, Number(chosen("days") || usual)])];
  const options = lengths
    .sort((a, b) => a - b)
    .map((days) => [
      days === usual ? "" : `${days}`,
      days === 1 ? "Latest day" : `Last ${days} days`,
    ]);
  const onchoose = (value) =>
    choose({
      ...without(PERIOD),
      ...(value === "dates" ? { from: last, to: last } : { days: value }),
    });
  const date = (label, name) =>
    h(
      "label.picker",
      { key: label },
      h("span", label),
      h("input", {
        type: "date",
        min: first,
        max: last,
        value: chosen(name),
        // A year passes through 0002, 0020 and 0202 while it is typed.
        onchange: ({ target }) => target.value > "1900" && choose({ [name]: target.value }),
      }),
    );
  const value = from || to ? "dates" : chosen("days").replace(new RegExp(`^${usual}$`), "");
  return [
    picker("Period", [...options, ["dates", "Choose days"]], value, onchoose),
    value === "dates" && [date("From", "from"), date("To", "to")],
  ];
}

function levelPicker() {
  const { levels } = choices();
  const options = [["", "Automatic"], ...levels.map((level) => [level, LEVELS[level]])];
  return (
    levels.length > 1 && picker("Level", options, chosen("level"), (level) => choose({ level }))
  );
}

let typing = null;
let refining = false;

/** All that is typed before the box is left is one step for Back. */
function productBox() {
  function apply() {
    if (state.typed === null) return;
    const replace = refining && chosen("product") !== "";
    refining = true;
    choose({ product: state.typed.trim() }, { replace });
  }
  function oninput({ target: { value } }) {
    set({ typed: value });
    clearTimeout(typing);
    typing = setTimeout(apply, TYPING_MS);
  }
  // What was typed just before a press on a tab must go along to that view.
  function onblur() {
    clearTimeout(typing);
    apply();
    refining = false;
  }
  return h(
    "label.picker.product",
    { key: "Product" },
    h("span", "Product"),
    h("input", {
      type: "search",
      placeholder: "Name or code",
      "aria-label": "Find a product",
      value: state.typed ?? chosen("product"),
      oninput,
      onblur,
    }),
  );
}

const UNITS = { w: "week", d: "day", h: "hour", m: "minute", s: "second" };

/** Whole days, or the live window: a duration or a number of visits, up to some moment. */
function period({ first, last, window, as_of: end }) {
  if (!window) return format.days(first, last);
  const [, amount, unit] = window.match(/^(\d+)([wdhms]?)$/) ?? [];
  const extent = amount ? format.counted(Number(amount), UNITS[unit] ?? "visit") : window;
  return `the ${extent} up to ${format.fullMoment(end)}`;
}

/** What an answer is of, and which parts of the filter do not apply to it. */
export function caption({ answer, age }, alsoIgnores = []) {
  const ignores = [...answer.ignores, ...alsoIgnores];
  const applies = (part) => !ignores.includes(part);
  const several = answer.products > 1 ? ` (${format.number(answer.products)} products)` : "";
  const isNumbered = /^\d+$/.test(answer.place) && chosen("store") === answer.place;
  const facts = [
    isNumbered ? `Store ${answer.place}` : answer.place,
    applies("period") && period(answer),
    applies("level") &&
      answer.level &&
      answer.level !== "sku" &&
      `by ${answer.level}`,
    applies("product") && answer.product && `with “${answer.product}”${several}`,
    age > OUTDATED_SECONDS && `counted ${format.duration(age)} ago`,
  ];
  const isSet = (part) => pairs({ store: PLACES, period: PERIOD }[part] ?? [part]).length > 0;
  const unused = [...new Set(ignores)].filter(isSet);
  const list = new Intl.ListFormat("en").format(unused);
  return h(
    "p.note.caption",
    facts.filter(Boolean).join(" · "),
    unused.length > 0 && h("span.badge.warn", `Not filtered by ${list}`),
  );
}
