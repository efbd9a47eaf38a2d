// Gaps compare a store with its peers, and changes compare a period with the one before.

import { linkTo } from "./address.js";
import { ask } from "./api.js";
import { pair } from "./charts.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { cutShort, figures, itemColumns, steady, table } from "./lists.js";
import { badge, card, chips, keyOf, loaded, nameOf, nothing } from "./parts.js";

const gapKey = (row) => JSON.stringify([row.store, row.anchor, row.add_on]);

const gapPicture = (row) =>
  pair(
    { label: row.store, value: row.rate, tone: "bad" },
    { label: "its peers", value: row.peer_rate, tone: "accent" },
  );

const noGaps = (answer) =>
  nothing(
    answer,
    "No gaps",
    answer.note || "Nothing sells together less here than elsewhere, beyond chance.",
  );

export function gapsView() {
  const of = ask("gaps");
  return loaded("Gaps", of, (answer) => {
    const { rows, money, names } = answer;
    const columns = [
      { title: "Gap", cell: (row) => row.sentence },
      { title: "How often they go together", kind: "picture", cell: gapPicture },
      figures("Visits", (row) => row.visits, format.number, "Visits that bought the first product"),
      figures(
        "Missed",
        (row) => row.missed,
        (amount) => format.worth(amount, money),
      ),
    ];
    const exported = {
      store: (row) => row.store,
      anchor: (row) => nameOf(row.anchor, names),
      add_on: (row) => nameOf(row.add_on, names),
      ...fields("visits", "with_add_on", "rate", "peer_rate", "sentence"),
      missed: (row) => format.units(row.missed, money),
    };
    const { body, actions } = table({ name: "gaps", answer, rows, key: gapKey, columns, exported });
    const about = "Where a product goes with another far less often than in comparable stores.";
    return card(
      { title: "Gaps", about: about + cutShort(rows, answer.count, answer), of, actions },
      body || noGaps(answer),
    );
  });
}

/** The few gaps that matter most, for a store's own page. */
export function topGapsCard(most) {
  const of = ask("gaps");
  return loaded("Top gaps", of, (answer) => {
    const [entries] = steady("top gaps", answer.rows.slice(0, most), (row) => [gapKey(row)]);
    const rows = entries
      .filter(({ gone }) => !gone)
      .map(({ key, row }) => h("li", { key }, h("p", row.sentence), gapPicture(row)));
    return card(
      { title: "Top gaps", of, actions: h("a", { href: linkTo("gaps") }, "All gaps") },
      rows.length ? h("ul.rows.stacked", rows) : noGaps(answer),
    );
  });
}

export function poorFitsCard() {
  const [title, of] = ["Left or brought back", ask("poor-fits")];
  return loaded(title, of, (answer) => {
    const { rows, money, names } = answer;
    const columns = [
      { title: "Finding", cell: (row) => row.sentence },
      figures(
        "Missed",
        (row) => row.missed,
        (amount) => format.worth(amount, money),
      ),
    ];
    const exported = {
      store: (row) => row.store,
      product: (row) => row.item && nameOf(row.item, names),
      ...fields("problem", "bought", "returned", "rate", "peer_rate", "sentence"),
      missed: (row) => format.units(row.missed, money),
    };
    const key = (row) => JSON.stringify([row.store, row.item, row.problem]);
    const { body, actions } = table({
      name: "poor-fits",
      answer,
      rows,
      key,
      columns,
      exported,
      page: 5,
    });
    const about = "What goes unbought or is returned more than its peers, beyond chance";
    return card(
      { title, about, of, actions },
      body || nothing(answer, "Nothing stands out", answer.note),
    );
  });
}

const fields = (...names) => Object.fromEntries(names.map((name) => [name, (row) => row[name]]));

export function changesView() {
  const of = ask("changes");
  return loaded("Changes", of, (answer) => {
    const { rows, money, names } = answer;
    const [before, after] = [(r) => r.before / r.visits_before, (r) => r.after / r.visits_after];
    const picture = (row) =>
      pair(
        { label: "before", value: before(row), tone: "plain" },
        { label: "after", value: after(row), tone: after(row) > before(row) ? "accent" : "bad" },
      );
    const words = (row) =>
      h(
        "div.words",
        h(
          "span.chips",
          chips(row, names),
          row.promotion && badge(`promotion: ${row.promotion}`, "warn"),
        ),
        h("span.note", row.sentence),
      );
    const columns = [
      { title: "Change", cell: words },
      { title: "Share of visits", kind: "picture", cell: picture },
      figures("Before", (row) => row.before),
      figures("After", (row) => row.after),
      {
        ...figures("Worth", (row) => row.worth),
        cell: (row) => (row.items.length ? format.worth(row.worth, money) : "–"),
      },
    ];
    const exported = {
      store: (row) => row.store,
      ...itemColumns(names),
      ...fields("before", "after", "visits_before", "visits_after", "promotion", "sentence"),
      worth: (row) => (row.items.length ? format.units(row.worth, money) : null),
    };
    const key = (row) => `${row.store} ${keyOf(row)}`;
    const { body, actions } = table({ name: "changes", answer, rows, key, columns, exported });
    const earlier = answer.before ? format.days(...answer.before) : "the period before";
    const about = `What rose or fell against ${earlier}.${cutShort(rows, answer.count, answer)}`;
    return card(
      { title: "Changes", about, of, actions },
      body || nothing(answer, "No changes", answer.note || "Nothing rose or fell beyond chance."),
    );
  });
}
