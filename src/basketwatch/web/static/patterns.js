// The table of patterns.

import { ask } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { cutShort, figures, itemColumns, table } from "./lists.js";
import { badge, card, chips, keyOf, loaded, nothing } from "./parts.js";

export const localBadge = (pattern) =>
  pattern.missed_by_plain_support &&
  badge("local", "warn", "Common where it can occur, though rare among all of these visits");

/** What is only tried has no worth, which is not the same as a worth of 0. */
export const worthOf = (pattern, money) =>
  pattern.items.length ? format.worth(pattern.utility, money) : "–";

const limits = ({ min_count: count, min_support: support }) =>
  `at least ${format.counted(count, "visit")}${support ? ` and a share of ${format.percent(support)}` : ""}`;

export const noPatterns = (answer) =>
  nothing(answer, "No patterns yet", `A pattern needs ${limits(answer)}.`);

export function patternTable(options) {
  const { names, money } = options.answer;
  const columns = [
    { title: "Pattern", cell: (row) => h("span.chips", chips(row, names), localBadge(row)) },
    figures("Visits", (row) => row.count, format.number, "Visits that hold the pattern"),
    figures("Share", (row) => row.support, format.percent, "Of the visits where it could occur"),
    figures("Lift", (row) => row.lift, format.times, "How many times more often than by chance"),
    {
      ...figures(format.worthName(money), (row) => row.utility),
      about: "Of its bought items, in those visits",
      cell: (row) => worthOf(row, money),
    },
  ];
  const exported = {
    ...itemColumns(names),
    count: (row) => row.count,
    total: (row) => row.total,
    support: (row) => row.support,
    lift: (row) => row.lift,
    [money.kind]: (row) => format.units(row.utility, money),
    missed_by_plain_support: (row) => row.missed_by_plain_support,
    rule: (row) => row.rules[0]?.sentence,
    confidence: (row) => row.rules[0]?.confidence,
  };
  return table({ ...options, key: keyOf, columns, exported, opens: true });
}

export function patternsView() {
  const of = ask("patterns");
  return loaded("Patterns", of, (answer) => {
    const { rows, count } = answer;
    const { body, actions } = patternTable({ name: "patterns", answer, rows });
    const about = `Best first. Each has ${limits(answer)}.${cutShort(rows, count, answer)}`;
    return card({ title: "Patterns", about, of, actions }, body || noPatterns(answer));
  });
}
