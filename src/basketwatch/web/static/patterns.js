// The table of patterns, and the panel that opens on one of them.

import { bars, lineChart, sparkline } from "./charts.js";
import { h } from "./dom.js";
import { byClass, filterBar, filtering, passing } from "./filters.js";
import * as format from "./format.js";
import {
  ITEM_COLUMNS,
  badge,
  card,
  chips,
  empty,
  exporter,
  noSnapshot,
  nothing,
  paged,
  table,
  tile,
} from "./parts.js";
import { set, state } from "./state.js";

const DAY_MS = 86_400_000;

export const keyOf = (pattern) => JSON.stringify([pattern.items, pattern.tried]);

export const localBadge = (pattern) =>
  pattern.missed_by_plain_support &&
  badge(
    "local",
    "warn",
    "Common in its own classes but rare overall, so plain support would miss it",
  );

const worthIfAny = (utility) => (utility ? format.worth(utility) : "–");

export function patternTable(name, patterns, page) {
  const figure = (title, about, value, show, minor) => ({
    title,
    about,
    value,
    minor,
    cell: (row) => show(value(row)),
  });
  const trend = (pattern) => sparkline(state.snapshot.history.supports[pattern.index]);
  const columns = [
    { title: "Pattern", cell: (pattern) => h("span.chips", chips(pattern), localBadge(pattern)) },
    byClass() &&
      figure("Here", "Visits in the classes that you chose", (p) => p.here, format.number),
    figure("Visits", "Visits that hold the pattern", (p) => p.count, format.number),
    figure(
      "Support",
      "Their share of the visits where it could occur",
      (p) => p.support,
      format.percent,
    ),
    figure("Lift", "How many times more often than by chance", (p) => p.lift, format.times),
    figure(
      format.worthName(),
      "Of its bought items, in those visits",
      (p) => p.utility,
      worthIfAny,
      true,
    ),
    { title: "Trend", about: "Support, snapshot by snapshot", minor: true, cell: trend },
  ];
  return table(name, columns.filter(Boolean), patterns, {
    page,
    open: (p) => set({ selected: keyOf(p) }),
  });
}

function exported() {
  return {
    ...ITEM_COLUMNS,
    ...(byClass() && { count_here: (p) => p.here }),
    count: (p) => p.count,
    total: (p) => p.total,
    support: (p) => p.support,
    lift: (p) => p.lift,
    [state.status.settings.utility]: (p) => format.units(p.utility),
    missed_by_plain_support: (p) => p.missed_by_plain_support,
    rule: (p) => p.rules[0]?.sentence,
    confidence: (p) => p.rules[0]?.confidence,
  };
}

export function patternsView() {
  const { snapshot } = state;
  if (!snapshot) return card({ title: "Patterns" }, noSnapshot());
  const patterns = passing();
  const [held, all] = [snapshot.patterns.length, snapshot.pattern_count];
  const among = `${held < all ? `the best ${format.number(held)} of ` : ""}${format.counted(all, "pattern")}`;
  const shown = filtering()
    ? `${format.number(patterns.length)} of ${among}`
    : format.capital(among);
  const limits = `at least ${format.counted(snapshot.min_count, "visit")} and ${format.percent(snapshot.min_support)} support`;
  const about = `${shown}, best first. Each has ${limits}. As of ${format.moment(snapshot.time)}.`;
  return [
    filterBar("all"),
    card(
      { title: "Patterns", about, actions: exporter("patterns", exported(), patterns) },
      patterns.length
        ? patternTable("patterns", patterns)
        : nothing("No pattern yet", `None has ${limits}.`),
    ),
  ];
}

export function patternPanel() {
  if (state.selected === null || !state.snapshot) return null;
  const index = state.snapshot.patterns.findIndex((pattern) => keyOf(pattern) === state.selected);
  const [items, tried] = JSON.parse(state.selected);
  const close = () => set({ selected: null });
  return h(
    "dialog.panel",
    {
      "aria-label": "Pattern",
      onclose: close,
      onclick: (event) => event.target.localName === "dialog" && close(),
    },
    h(
      "div",
      h("header", chips({ items, tried }), h("button", { onclick: close }, "Close")),
      index < 0
        ? empty("No longer among the patterns", "The newest snapshot does not hold it.")
        : detail(index),
    ),
  );
}

function detail(index) {
  const pattern = state.snapshot.patterns[index];
  const customers = pattern.customers
    ? `by ${format.counted(pattern.customers, "customer")}`
    : "in the window";
  return [
    h(
      "div.tiles",
      tile("Visits", format.number(pattern.count), customers),
      tile(
        "Support",
        format.percent(pattern.support),
        `of ${format.counted(pattern.total, "visit")}`,
      ),
      tile("Lift", format.times(pattern.lift), "against chance"),
      tile(format.worthName(), worthIfAny(pattern.utility), "of its bought items"),
    ),
    pattern.rules.length > 0 && card({ title: "Rules" }, h("ul.rows", pattern.rules.map(rule))),
    card({ title: "Support over time", about: "In each snapshot's window" }, overTime(index)),
    card(
      { title: "Support by class", about: "Its share of each class's visits" },
      acrossClasses(pattern),
    ),
  ];
}

function rule({ sentence, confidence, lift }) {
  const figures = `${format.percent(confidence)} of the time · lift ${format.times(lift)}`;
  return h("li", h("span", format.capital(sentence)), h("span.note", figures));
}

function overTime(index) {
  const { times, supports } = state.snapshot.history;
  if (times.length < 2) return empty("One snapshot so far", "The line starts with the next one.");
  const moments = times.map((time) => Date.parse(time));
  const label = moments.at(-1) - moments[0] > 4 * DAY_MS ? format.day : format.moment;
  return lineChart("Support over time", moments, supports[index], label, format.finePercent);
}

function acrossClasses(pattern) {
  const { class_counts: sizes, classes } = state.snapshot;
  const rows = Object.entries(pattern.class_counts)
    .map(([name, count]) => ({
      label: Object.values(classes[name]).join(" · ") || name,
      value: count / sizes[name],
      text: format.percent(count / sizes[name]),
      note: `${format.number(count)} of ${format.number(sizes[name])}`,
      count,
    }))
    .sort((a, b) => b.value - a.value || b.count - a.count);
  return paged("classes", rows, bars, 12);
}
