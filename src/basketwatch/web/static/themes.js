// Themes: groups of similar patterns, each of which expands to its members.

import { choose, chosen } from "./address.js";
import { ask } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { paged, steady } from "./lists.js";
import { card, chips, keyOf, loaded, nameOf } from "./parts.js";
import { localBadge, noPatterns, patternTable } from "./patterns.js";

const MOST_OTHERS = 8;

export function themesCard() {
  const of = ask("patterns");
  return loaded("Themes", of, (answer) => {
    // Each update finds its themes anew. A theme is the same if it holds the pattern that led it.
    const [entries, again] = steady("themes", themesOf(answer), (members) => members.map(keyOf));
    const open = expanded(entries);
    const draw = (some) =>
      h(
        "ul.themes",
        some.map((entry, at) => themeRow(entry, at === open, answer)),
      );
    const about = "What is tried and bought together, in groups of similar patterns";
    return card(
      { title: "Themes", about, of, actions: again },
      entries.length ? paged("themes", entries, draw, 8, open) : noPatterns(answer),
    );
  });
}

/** The place of the theme that is led by the pattern in the address, or else holds it. */
function expanded(entries) {
  const wanted = chosen("theme");
  const led = entries.findIndex(({ key }) => key === wanted);
  if (led >= 0 || !wanted) return led;
  return entries.findIndex(({ row }) => row.some((member) => keyOf(member) === wanted));
}

/** The members of each theme, the one that stands for it first. */
function themesOf({ rows }) {
  const themes = Map.groupBy(
    rows.filter((row) => row.theme !== null),
    (row) => row.theme,
  );
  return [...themes.values()].map((members) => members.toSorted((a, b) => b.leads - a.leads));
}

function themeRow({ key, row: members, gone }, open, answer) {
  const current = (gone ? answer.rows : members).find((pattern) => keyOf(pattern) === key);
  const lead = current ?? members[0];
  const own = new Set([...lead.items, ...lead.tried]);
  const others = new Set(
    members.flatMap((one) => [...one.tried, ...one.items]).filter((item) => !own.has(item)),
  );
  const names = [...others].slice(0, MOST_OTHERS).map((item) => nameOf(item, answer.names));
  const facts = [
    format.counted(members.length, "pattern"),
    names.length > 0 && `also ${names.join(", ")}`,
  ];
  const figure = (value, label) => h("span.figure", h("b", value), h("span.note", label));
  return h(
    "li",
    { key, class: gone && "gone" },
    h(
      "button.theme",
      { "aria-expanded": String(open), onclick: () => choose({ theme: open ? "" : key }) },
      h(
        "span.what",
        h("span.chips", chips(lead, answer.names), localBadge(lead)),
        h("span.note", gone ? "No longer a theme of its own" : facts.filter(Boolean).join(" · ")),
      ),
      current && [
        figure(format.number(lead.count), "visits"),
        figure(format.times(lead.lift), "lift"),
      ],
    ),
    open && h("div.members", memberTable(key, members, answer)),
  );
}

/** The members of a theme that is gone keep their rows, with the figures that they have now. */
function memberTable(key, members, answer) {
  const current = new Map(answer.rows.map((row) => [keyOf(row), row]));
  const rows = members.map((member) => current.get(keyOf(member))).filter(Boolean);
  return patternTable({ name: "members", answer, rows, page: 5, variant: key }).body;
}
