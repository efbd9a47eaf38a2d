// The panel that opens on a pattern.

import { choose, chosen } from "./address.js";
import { ask } from "./api.js";
import { bars, dayChart } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { paged } from "./lists.js";
import { card, chips, empty, keyOf, loaded, tile } from "./parts.js";
import { worthOf } from "./patterns.js";

/** Nothing if no pattern is open. Otherwise a function that puts the page's banner in the panel. */
export function patternPanel() {
  if (!chosen("open")) return null;
  const of = ask("patterns");
  const pattern = of.answer?.rows.find((row) => keyOf(row) === chosen("open"));
  const close = () => choose({ open: "" });
  const body = loaded("Pattern", of, () =>
    pattern
      ? detail(pattern, of)
      : empty("Not among the patterns", "It may be under another filter."),
  );
  const title = h("span.chips", pattern && chips(pattern, of.answer.names));
  function oncancel(event) {
    event.preventDefault();
    close();
  }
  const onclick = (event) => event.target.localName === "dialog" && close();
  return (banner) =>
    h(
      "dialog.panel",
      { "aria-label": "Pattern", oncancel, onclick },
      banner,
      h("div.stack", h("header", title, h("button", { onclick: close }, "Close")), body),
    );
}

function detail(pattern, of) {
  const { money, level, names, classes } = of.answer;
  const terms = (name, codes) => codes.map((code) => [name, `${level}:${code}`]);
  const spread = ask("lookup", [...terms("item", pattern.items), ...terms("tried", pattern.tried)]);
  const byClass = classes
    .map((one, at) => ({ ...one, count: pattern.class_counts[at] }))
    .filter(({ count }) => count !== null);
  // A visit that names no customer counts as one, so an equal figure says nothing.
  const isTelling = pattern.customers > 0 && pattern.customers < pattern.count;
  const customers = isTelling && `by at most ${format.counted(pattern.customers, "customer")}`;
  return [
    card(
      { title: "Figures", of },
      h(
        "div.tiles",
        tile("Visits", format.number(pattern.count), customers || "hold all of it"),
        tile(
          "Share",
          format.percent(pattern.support),
          `of the ${format.number(pattern.total)} where it could occur`,
        ),
        tile("Lift", format.times(pattern.lift), "at least this many times chance"),
        tile(format.worthName(money), worthOf(pattern, money), "of its bought items"),
      ),
    ),
    pattern.rules.length > 0 &&
      card(
        { title: "Rules" },
        h(
          "ul.rows",
          pattern.rules.map((one) => rule(one, pattern, names)),
        ),
      ),
    byClass.length > 1 && sharesCard("Where it can occur", byClass, of),
    loaded("Day by day", spread, ({ rows: [row] }) => [
      daysCard(row, spread),
      !classes.length && row.stores.length > 1 && sharesCard("By store", row.stores, spread),
    ]),
  ];
}

/** A rule has no lift of its own here: two lifts for one pattern would only puzzle. */
function rule({ item, bought, confidence }, { items, tried }, names) {
  const rest = (codes, holdsItem) => codes.filter((code) => !holdsItem || code !== item);
  const given = { items: rest(items, bought), tried: rest(tried, !bought) };
  const outcome = { items: bought ? [item] : [], tried: bought ? [] : [item] };
  return h(
    "li",
    h("span.chips", chips(given, names), h("span.verb", "→"), chips(outcome, names)),
    h("span.note", `${format.percent(confidence)} of the time`),
  );
}

export const daysCard = ({ days }, of) =>
  days.length > 1 &&
  card(
    { title: "Day by day", about: "The visits that hold all of it", of },
    dayChart("Visits by day", days, (day) => day.count),
  );

/** Each part has a `name`, its `visits`, and the `count` of them that hold the combination. */
export function sharesCard(title, parts, of) {
  const rows = parts
    .map(({ name, count, visits }) => ({
      label: name,
      value: count / visits,
      text: format.percent(count / visits),
      note: `${format.number(count)} of ${format.number(visits)}`,
    }))
    .sort((a, b) => b.value - a.value);
  return card({ title, about: "Its share of the visits", of }, paged(title, rows, bars, 12));
}
