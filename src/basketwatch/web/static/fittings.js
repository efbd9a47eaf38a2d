// Fitting rooms: tried against bought, changes of size, and what sold and unsold fittings are like.

import { axis, meter, scatter, span, track } from "./charts.js";
import { h } from "./dom.js";
import { filterBar, mentions } from "./filters.js";
import * as format from "./format.js";
import { card, empty, exporter, legend, needsEngine, noSnapshot, nothing, table } from "./parts.js";
import { state } from "./state.js";

const NO_FITTINGS = ["No fittings yet", "They come from RFID reads in the zone “fitting”."];
const ATTRIBUTES = [
  { name: "seconds", title: "Minutes in the room", unit: 60 },
  { name: "garments", title: "Garments", unit: 1 },
  { name: "price", title: "Price", unit: 1 },
  { name: "to_till", title: "Minutes to the till", unit: 60 },
];

export function fittingsView() {
  const { conversion, status } = state;
  if (!status.engine) return [summary(), card({ title: "Tried against bought" }, needsEngine())];
  if (!conversion?.tried) return card({ title: "Fitting rooms" }, empty(...NO_FITTINGS));
  const average = conversion.bought / conversion.tried;
  const items = conversion.items
    .filter((row) => mentions(row.item, row.name))
    .map((row) => ({
      ...row,
      missed: row.tried * average - row.bought,
      tone: toneOf(row, average),
    }));
  return [
    filterBar("none"),
    h("div.columns", plot(items, average), products(items)),
    summary(),
    sizes(conversion.sizes.filter((row) => mentions(row.style))),
  ];
}

/** "bad" when the item is bought three standard errors less often than the average. */
function toneOf({ tried, bought }, average) {
  return bought < tried * average - 3 * Math.sqrt(tried * average * (1 - average))
    ? "bad"
    : "bought";
}

function plot(items, average) {
  const title = "Tried against bought";
  if (!items.length) return card({ title }, nothing(...NO_FITTINGS));
  const points = items.map(({ name, tried, bought, tone }) => ({
    x: tried,
    y: bought,
    tone,
    title: `${name}: tried ${format.number(tried)}, bought ${format.number(bought)}`,
  }));
  return card(
    {
      title,
      about: `A dot for each product, over all stores. The line is the average of ${format.percent(average)}.`,
    },
    scatter(
      title,
      points,
      average,
      { x: "Visits in which it was tried", y: "Then bought" },
      format.compact,
    ),
    legend(["bought", "As expected or better"], ["bad", "Bought clearly less"]),
  );
}

function products(items) {
  const rate = (row) => row.bought / row.tried;
  const rows = [...items].sort((a, b) => b.missed - a.missed);
  const columns = [
    { title: "Product", cell: (row) => row.name },
    { title: "Tried", value: (row) => row.tried, cell: (row) => format.number(row.tried) },
    { title: "Bought", value: (row) => row.bought, cell: (row) => format.number(row.bought) },
    {
      title: "Rate",
      value: rate,
      cell: (row) =>
        h("span.metered", meter(rate(row), row.tone), h("span", format.percent(rate(row)))),
    },
  ];
  const exported = {
    code: (row) => row.item,
    product: (row) => row.name,
    tried: (row) => row.tried,
    bought: (row) => row.bought,
    rate,
  };
  return card(
    {
      title: "Left in the fitting room",
      about: "Furthest below the average first",
      actions: exporter("conversion", exported, rows),
    },
    rows.length ? table("conversion", columns, rows, { page: 9 }) : nothing(...NO_FITTINGS),
  );
}

function sizes(rows) {
  const change = ({ tried, bought }) =>
    h(
      "span.chips",
      h("span.verb", "tried"),
      h("span.chip.tried", tried),
      h("span.verb", "bought"),
      h("span.chip.bought", bought),
    );
  const counted = (row) =>
    h(
      "span.metered",
      meter(row.count / rows[0].count, "bought"),
      h("span", format.number(row.count)),
    );
  const columns = [
    { title: "Style", cell: (row) => row.style },
    { title: "Sizes", cell: change },
    { title: "Visits", value: (row) => row.count, cell: counted },
  ];
  const exported = Object.fromEntries(
    ["style", "tried", "bought", "count"].map((key) => [key, (row) => row[key]]),
  );
  return card(
    {
      title: "Tried one size, bought another",
      about: "A style that is often here may run small or large",
      actions: exporter("sizes", exported, rows),
    },
    rows.length
      ? table("sizes", columns, rows, { page: 8 })
      : nothing("No change of size", "This needs a catalog with styles and sizes."),
  );
}

function summary() {
  const title = "What fittings are like";
  if (!state.snapshot) return card({ title }, noSnapshot());
  const { sold, unsold } = state.snapshot.fittings;
  const themes = [...sold.themes, ...unsold.themes];
  if (!themes.length)
    return card({ title }, empty("Too few fittings to summarise", NO_FITTINGS[1]));
  const scales = ATTRIBUTES.map(({ name, title, unit }) => {
    const highs = themes.map((theme) => (theme.ranges[name]?.[1] ?? 0) / unit);
    return { name, title, unit, ...axis(highs, format.compact) };
  });
  const heading = ({ title, ticks, label }) =>
    h("th.scale", title, h("span", h("span", "0"), h("span", label(ticks.at(-1)))));
  return card(
    {
      title,
      about:
        "Each bar is a typical fitting. The pale band around it spans the similar ones that it stands for.",
    },
    h(
      "div.scroll",
      h(
        "table.intervals",
        h(
          "thead",
          h(
            "tr",
            h("th", "Kind of fitting"),
            scales.map(heading),
            h("th.number", "Unsold"),
            h("th.number", "Sold"),
          ),
        ),
        group("Did not sell", unsold, "tried", scales, (theme) => [theme.share, theme.other_share]),
        group("Sold", sold, "bought", scales, (theme) => [theme.other_share, theme.share]),
      ),
    ),
  );
}

function group(title, { fittings, themes }, tone, scales, shares) {
  function interval(theme, { name, unit, place }) {
    const drawn = (bounds, kind) =>
      bounds &&
      span(
        ...bounds.map((bound) => place(bound / unit)),
        kind,
        bounds.map((bound) => format.decimal(bound / unit)).join(" to "),
      );
    return h(
      "td",
      track(drawn(theme.ranges[name], `${tone} pale`), drawn(theme.intervals[name], tone)),
    );
  }
  const row = (theme) =>
    h(
      "tr",
      h("td", format.capital(theme.sentence)),
      scales.map((scale) => interval(theme, scale)),
      shares(theme).map((share) => h("td.number", format.wholePercent(share))),
    );
  const heading = h(
    "th",
    { colspan: scales.length + 3 },
    legend([tone, `${title}: ${format.counted(fittings, "fitting")}`]),
  );
  return h("tbody", h("tr", heading), themes.map(row));
}
