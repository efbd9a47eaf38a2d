// The combinations that are worth the most.

import { choose, chosen, pairs } from "./address.js";
import { ask } from "./api.js";
import { meter } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { cutShort, figures, itemColumns, table } from "./lists.js";
import { card, chips, empty, keyOf, loaded, nothing } from "./parts.js";

const TITLE = "Top combinations by value";

export function valueView() {
  const of = ask("value", pairs(["singles"]));
  return loaded(TITLE, of, (answer) => {
    const { rows, money, names } = answer;
    if (money.missing) {
      const hint = "Without amounts in one currency, nothing can be ranked by value.";
      return card({ title: TITLE, of }, empty(format.capital(money.missing), hint));
    }
    const worth = (amount) => format.worth(amount, money);
    const bar = ({ utility }) =>
      h("span.metered", meter(utility / rows[0]?.utility, "bought"), h("span", worth(utility)));
    const columns = [
      { title: "Combination", cell: (row) => chips(row, names) },
      figures("Visits", (row) => row.count),
      figures("Each", (row) => row.utility / row.count, worth),
      { ...figures(format.worthName(money), (row) => row.utility), cell: bar },
    ];
    const exported = {
      ...itemColumns(names),
      count: (row) => row.count,
      [money.kind]: (row) => format.units(row.utility, money),
    };
    const variant = chosen("singles");
    const { body, actions } = table({
      name: "value",
      answer,
      rows,
      key: keyOf,
      columns,
      exported,
      variant,
    });
    const onchange = (event) => choose({ singles: event.target.checked ? "1" : "" });
    const toggle = h("input", { type: "checkbox", checked: variant !== "", onchange });
    const least = `bought together in at least ${format.counted(answer.min_count, "visit")}`;
    const raised = answer.min_count_of_longer > answer.min_count;
    const longer = raised
      ? `, or ${format.number(answer.min_count_of_longer)} for three or more products`
      : "";
    return card(
      {
        title: TITLE,
        about: `Of all that were ${least}${longer}.${cutShort(rows, answer.count, answer)}`,
        of,
        actions: [actions[0], h("label.picker", toggle, "Single products too"), actions[1]],
      },
      body || nothing(answer, "No combination yet", `Nothing was ${least}.`),
    );
  });
}
