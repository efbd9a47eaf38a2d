// Is the input flowing, and is it being understood?

import { ask, status } from "./api.js";
import { bars, lineChart } from "./charts.js";
import { h } from "./dom.js";
import { filtering } from "./filter.js";
import * as format from "./format.js";
import { cutShort, exporter, figures, paged, table } from "./lists.js";
import { badge, card, empty, loaded, tile } from "./parts.js";
import { saved } from "./state.js";

export function healthView() {
  const [matches, refused] = [ask("matches"), ask("rejects")];
  const whole = status().access === "chain";
  return [
    whole && process(),
    whole &&
      !saved &&
      h("div.columns", overTime("Events a second", "rate"), overTime("Messages waiting", "lag")),
    h(
      "div.columns",
      loaded("Fittings matched to receipts", matches, (answer) => matched(answer, matches)),
      loaded("Rejects", refused, (answer) => rejects(answer, refused)),
    ),
    whole && h("div.columns", scopes(), events()),
  ];
}

/** A card of the whole process, which no filter narrows. */
const wholeCard = (title, about, ...body) =>
  card({ title, about, actions: filtering() && badge("Not filtered", "warn") }, body);

function process() {
  const { lag, samples, ready, events, engine: counts } = status();
  const all = Object.values(events).reduce((sum, count) => sum + count, 0);
  return wholeCard(
    "Input",
    "Of all stores",
    h(
      "div.tiles",
      !saved && tile("Lag", ready ? format.number(lag) : "unknown", "messages not yet read"),
      !saved && counts && tile("Rate", format.number(samples.at(-1)?.rate), "events a second"),
      counts && tile("Events", format.number(all), "since the state was new"),
    ),
  );
}

function overTime(title, key) {
  const { samples, engine: counts } = status();
  if (key === "rate" && !counts) return null;
  const [moments, values] = [samples.map((one) => 1000 * one.time), samples.map((one) => one[key])];
  return wholeCard(
    title,
    "Of all stores",
    samples.length < 2
      ? empty("Measuring", "The line starts in a few seconds.")
      : lineChart(title, moments, values, format.second),
  );
}

function scopes() {
  const { scopes: rows, min_count: least } = status();
  const columns = [
    { title: "Scope", cell: (row) => row.name },
    figures("Visits", (row) => row.transactions),
    figures(
      "Floor",
      (row) => row.floor,
      format.number,
      "The least count that the closed table holds",
    ),
  ];
  const { body } = table({ name: "scopes", rows, key: (row) => row.name, columns, page: 10 });
  const about = `A floor is ${format.number(least)}, unless it had to be raised to stay in budget.`;
  return wholeCard("Live windows", about, body || empty("No visits yet"));
}

function events() {
  const { events, left_out: leftOut, engine: counts } = status();
  const row = ([name, count]) =>
    h("li", h("span", format.capital(name)), h("b", format.number(count)));
  const rows = [...Object.entries(events), ...Object.entries(leftOut)];
  return wholeCard(
    "Events",
    "What became of them, and what was left out",
    counts
      ? paged("events", rows, (some) => h("ul.rows", some.map(row)), 10)
      : empty("Counted by the assemblers", "Each gives its own at /metrics."),
  );
}

function matched(answer, of) {
  const share = (store) => store.matched / store.fittings;
  const stores = answer.rows.toSorted((a, b) => share(a) - share(b));
  const rows = stores.map((store) => ({
    label: store.store,
    value: share(store),
    text: format.wholePercent(share(store)),
    note: `${format.number(store.matched)} of ${format.number(store.fittings)}`,
  }));
  const exported = {
    store: (row) => row.store,
    fittings: (row) => row.fittings,
    matched: (row) => row.matched,
    share,
  };
  return card(
    {
      title: "Fittings matched to receipts",
      about: "Lowest first. Near 0%, tags and tills disagree on codes or clocks.",
      of,
      actions: exporter("stores", answer, exported, stores),
    },
    rows.length
      ? paged("stores", rows, (some) => bars(some, 1), 12)
      : empty("No fittings yet", "Each store shows here after its first."),
  );
}

function rejects(answer, of) {
  const { rows, count } = answer;
  const row = ({ time, store, plain, reason, source }) =>
    h(
      "li",
      h(
        "span.note",
        [time && format.fullMoment(time, store), store ?? "store unknown", source]
          .filter(Boolean)
          .join(" · "),
      ),
      h("p", plain),
      plain.toLowerCase() !== `${reason.toLowerCase()}.` && h("p.note", reason),
    );
  const exported = {
    time: (one) => one.time && format.stamp(one.time, one.store),
    store: (one) => one.store,
    source: (one) => one.source,
    reason: (one) => one.reason,
  };
  const about = `${format.counted(count, "message")}, newest first.${cutShort(rows, count, answer)}`;
  return card(
    {
      title: "Rejects",
      about: count > 0 && about,
      of,
      actions: exporter("rejects", answer, exported, rows),
    },
    rows.length
      ? paged("rejects", rows, (some) => h("ul.rows.stacked", some.map(row)), 5)
      : empty("No rejects", "A message that cannot be used shows here with its reason."),
  );
}
