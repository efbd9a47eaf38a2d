// Fitting rooms: tried against bought, and changes of size.

import { ask } from "./api.js";
import { meter, scatter } from "./charts.js";
import { poorFitsCard } from "./comparisons.js";
import { h } from "./dom.js";
import { fittingKindsCard } from "./fitting_kinds.js";
import * as format from "./format.js";
import { cutShort, figures, itemColumns, table } from "./lists.js";
import { card, chips, keyOf, legend, loaded, nameOf, nothing } from "./parts.js";

const noFittings = (answer) =>
  nothing(answer, "No fittings yet", "They come from RFID reads in the zone “fitting”.");

const toneOf = (row) => (row.poor ? "bad" : "bought");

export function fittingsView() {
  const of = ask("fittings");
  return [
    loaded("Tried and bought", of, (answer) =>
      answer.rows.length
        ? [
            h("div.columns", plot(answer, of), products(answer, of)),
            h("div.columns", poorFitsCard(), sizes(answer, of)),
          ]
        : [card({ title: "Tried and bought", of }, noFittings(answer)), poorFitsCard()],
    ),
    fittingKindsCard(),
  ];
}

function plot({ rows, names, average }, of) {
  const title = "Tried against bought";
  const points = rows.map((row) => ({
    x: row.tries,
    y: row.bought,
    tone: toneOf(row),
    title: `${nameOf(row.tried[0], names)}: tried ${format.number(row.tries)}, bought ${format.number(row.bought)}`,
  }));
  const axes = { x: "Visits in which it was tried", y: "Then bought" };
  return card(
    {
      title,
      of,
      about: `A dot for each. The line is the average of all products here, ${format.percent(average)}.`,
    },
    scatter(title, points, average, axes, format.compact),
    legend(["bought", "As expected or better"], ["bad", "Bought clearly less"]),
  );
}

function products(answer, of) {
  const { rows, names } = answer;
  const [name, rate] = [(row) => nameOf(row.tried[0], names), (row) => row.bought / row.tries];
  const metered = (row) =>
    h("span.metered", meter(rate(row), toneOf(row)), h("span", format.percent(rate(row))));
  const columns = [
    { title: "Product", cell: name },
    figures("Tried", (row) => row.tries),
    figures("Bought", (row) => row.bought),
    { ...figures("Rate", rate), cell: metered },
  ];
  const exported = {
    code: (row) => row.tried[0],
    product: name,
    tried: (row) => row.tries,
    bought: (row) => row.bought,
    rate,
  };
  const { body, actions } = table({
    name: "conversion",
    answer,
    rows,
    key: keyOf,
    columns,
    exported,
    page: 9,
  });
  const about = `Furthest below the average first.${cutShort(rows, answer.count, answer)}`;
  return card({ title: "Tried and bought", about, of, actions }, body);
}

function sizes(answer, of) {
  const { sizes: rows, names } = answer;
  const metered = (row) =>
    h(
      "span.metered",
      meter(row.count / rows[0]?.count, "bought"),
      h("span", format.number(row.count)),
    );
  const columns = [
    { title: "Sizes", cell: (row) => chips(row, names) },
    { ...figures("Visits", (row) => row.count), cell: metered },
  ];
  const exported = { ...itemColumns(names), count: (row) => row.count };
  const { body, actions } = table({
    name: "sizes",
    answer,
    rows,
    key: keyOf,
    columns,
    exported,
    page: 8,
  });
  const about = `A style that is often here may run small or large.${cutShort(rows, answer.size_count, answer)}`;
  return card(
    { title: "Tried one size, bought another", about, of, ignores: ["level"], actions },
    body || nothing(answer, "No change of size", "This needs a catalog with styles and sizes."),
  );
}
