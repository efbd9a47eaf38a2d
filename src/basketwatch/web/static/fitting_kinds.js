// What the fittings that sold are like, and those that did not.

import { ask } from "./api.js";
import { axis, span, track } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { card, empty, legend, loaded } from "./parts.js";

const TITLE = "What fittings are like";
const SHARES = ["Of unsold", "Of sold"];
const ATTRIBUTES = [
  { name: "seconds", title: "Minutes in the room", unit: 60 },
  { name: "garments", title: "Garments", unit: 1 },
  { name: "price", title: "Price", unit: 1 },
  { name: "to_till", title: "Minutes to the till", unit: 60 },
];

export function fittingKindsCard() {
  const of = ask("fitting-kinds");
  return loaded(TITLE, of, ({ fittings }) => summary(fittings, of));
}

function summary({ sold, unsold }, of) {
  const described = { title: TITLE, of };
  const themes = [...sold.themes, ...unsold.themes];
  if (!themes.length) return card(described, empty("Too few fittings to summarise"));
  const scales = ATTRIBUTES.map(({ name, title, unit }) => {
    const highs = themes.map((theme) => (theme.ranges[name]?.[1] ?? 0) / unit);
    return { name, title, unit, ...axis(highs, format.compact) };
  });
  const heading = ({ title, ticks, label }) =>
    h("th.scale", title, h("span", h("span", "0"), h("span", label(ticks.at(-1)))));
  return card(
    {
      ...described,
      about:
        "Each bar is a typical fitting. The pale band around it spans the similar ones that it stands for.",
    },
    h(
      "table.list.intervals",
      h(
        "thead",
        h(
          "tr",
          h("th", "Kind of fitting"),
          scales.map(heading),
          SHARES.map((label) => h("th.number", label)),
        ),
      ),
      group("Did not sell", unsold, "tried", scales, (theme) => [theme.share, theme.other_share]),
      group("Sold", sold, "bought", scales, (theme) => [theme.other_share, theme.share]),
    ),
  );
}

function group(title, { fittings, themes }, tone, scales, shares) {
  function interval(theme, { name, title, unit, place }) {
    const drawn = (bounds, kind) =>
      bounds &&
      span(
        ...bounds.map((bound) => place(bound / unit)),
        kind,
        bounds.map((bound) => format.decimal(bound / unit)).join(" to "),
      );
    return h(
      "td.interval",
      { "data-label": title },
      track(drawn(theme.ranges[name], `${tone} pale`), drawn(theme.intervals[name], tone)),
    );
  }
  const row = (theme) =>
    h(
      "tr",
      h("td", format.capital(theme.sentence)),
      scales.map((scale) => interval(theme, scale)),
      shares(theme).map((share, at) =>
        h("td.number", { "data-label": SHARES[at] }, format.wholePercent(share)),
      ),
    );
  const heading = h(
    "th",
    { colspan: scales.length + 3 },
    legend([tone, `${title}: ${format.counted(fittings, "fitting")}`]),
  );
  return h("tbody", h("tr", heading), themes.map(row));
}
