// The combinations that are worth the most.

import { meter } from "./charts.js";
import { h } from "./dom.js";
import { filterBar, holdsSearch } from "./filters.js";
import * as format from "./format.js";
import { ITEM_COLUMNS, card, chips, exporter, noSnapshot, nothing, table } from "./parts.js";
import { set, state } from "./state.js";

/** The table's top rows are often single best-sellers, so the patterns fill in behind them. */
function mostValuable({ high_utility: top, patterns }) {
  const byPurchase = new Map();
  for (const row of [...top, ...patterns].sort((a, b) => b.utility - a.utility)) {
    const key = JSON.stringify(row.items);
    if (row.items.length > (state.singles ? 0 : 1) && !byPurchase.has(key))
      byPurchase.set(key, row);
  }
  return [...byPurchase.values()].filter(holdsSearch);
}

export function valueView() {
  const title = "Top combinations by value";
  if (!state.snapshot) return card({ title }, noSnapshot());
  const rows = mostValuable(state.snapshot);
  const bar = ({ utility }) =>
    h(
      "span.metered.long",
      meter(utility / rows[0].utility, "bought"),
      h("span", format.worth(utility)),
    );
  const each = (row) => row.utility / row.count;
  const columns = [
    { title: "Combination", cell: (row) => chips(row) },
    { title: "Visits", value: (row) => row.count, cell: (row) => format.number(row.count) },
    { title: "Each", minor: true, value: each, cell: (row) => format.worth(each(row)) },
    { title: format.worthName(), value: (row) => row.utility, cell: bar },
  ];
  const exported = {
    ...ITEM_COLUMNS,
    count: (row) => row.count,
    [state.status.settings.utility]: (row) => format.units(row.utility),
  };
  const toggle = h("input", {
    type: "checkbox",
    checked: state.singles,
    onchange: (event) => set({ singles: event.target.checked }),
  });
  const about = `From the closed table's top rows (at least ${format.counted(state.snapshot.floor, "visit")}) and the patterns, over all stores`;
  return [
    filterBar("none"),
    card(
      {
        title,
        about,
        actions: [
          h("label.picker", toggle, "Single products too"),
          exporter("value", exported, rows),
        ],
      },
      rows.length
        ? table("value", columns, rows)
        : nothing("No combination yet", "Nothing has been bought together often enough."),
    ),
  ];
}
