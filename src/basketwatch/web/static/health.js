// Is the input flowing, and is it being understood?

import { bars, lineChart } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { card, empty, exporter, needsEngine, paged, tile } from "./parts.js";
import { saved, state } from "./state.js";

export const currentWindow = () => state.status.scopes.find((scope) => scope.name === state.scope);
export const rates = () => state.status.samples.map((sample) => sample.rate);

export function healthView() {
  return [
    figures(),
    !saved &&
      h("div.columns", overTime("Events a second", "rate"), overTime("Messages waiting", "lag")),
    h("div.columns", matched(), events()),
    rejects(),
  ];
}

function figures() {
  const { status, snapshot } = state;
  const { transactions, floor } = currentWindow() ?? {};
  const least = status.settings.min_count;
  return h(
    "div.tiles",
    !saved && tile("Lag", format.number(status.lag), "messages not yet read"),
    !saved && tile("Rate", format.number(rates().at(-1)), "events a second"),
    tile("Window", format.number(transactions), `visits ${format.extent()}`),
    tile(
      "Floor",
      format.number(floor),
      floor > least ? `raised from ${least} to stay in budget` : "the least count in the table",
    ),
    tile(
      "Last snapshot",
      snapshot ? format.moment(snapshot.time) : "–",
      snapshot?.raised
        ? "a threshold was raised"
        : snapshot && format.counted(snapshot.pattern_count, "pattern"),
    ),
  );
}

function overTime(title, key) {
  const { samples } = state.status;
  if (samples.length < 2)
    return card({ title }, empty("Measuring", "The line starts in a few seconds."));
  const [moments, values] = [samples.map((one) => 1000 * one.time), samples.map((one) => one[key])];
  return card({ title }, lineChart(title, moments, values, format.second, format.compact));
}

function matched() {
  const title = "Fittings matched to receipts";
  if (!state.status.engine) return card({ title }, needsEngine());
  const share = (store) => store.matched / store.fittings;
  const stores = [...(state.stores ?? [])].sort((a, b) => share(a) - share(b));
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
      title,
      about: "Lowest first. Near 0%, tags and tills disagree on codes or clocks.",
      actions: exporter("stores", exported, stores),
    },
    rows.length
      ? paged("stores", rows, (some) => bars(some, 1), 12)
      : empty("No fittings yet", "Each store shows here after its first."),
  );
}

function events() {
  const { events, left_out: leftOut } = state.status;
  const row = ([name, count]) =>
    h("li", h("span", format.capital(name)), h("b", format.number(count)));
  const rows = [...Object.entries(events), ...Object.entries(leftOut)];
  return card(
    { title: "Events", about: "What became of them, and what was left out" },
    state.status.engine
      ? paged("events", rows, (some) => h("ul.rows", some.map(row)), 10)
      : needsEngine(),
  );
}

function rejects() {
  const { count = 0, latest = [] } = state.rejects ?? {};
  const row = ({ reason, source }) =>
    h("li", h("span", format.capital(reason)), h("span.note", source));
  const exported = { source: (one) => one.source, reason: (one) => one.reason };
  return card(
    {
      title: "Rejects",
      about: count > 0 && `The latest ${format.number(latest.length)} of ${format.number(count)}`,
      actions: exporter("rejects", exported, latest),
    },
    latest.length
      ? paged("rejects", latest, (some) => h("ul.rows", some.map(row)), 10)
      : empty("No rejects", "A message that cannot be used shows here with its reason."),
  );
}
