// The opening view: the main figures, the themes, and what is happening now.

import { KINDS, alertList, needingAttention } from "./alerts.js";
import { axis, span, sparkline, track } from "./charts.js";
import { h } from "./dom.js";
import { filterBar, filtering, inStore, nameOf, passing } from "./filters.js";
import * as format from "./format.js";
import { currentWindow, rates } from "./health.js";
import { card, chips, empty, noSnapshot, nothing, paged, tile } from "./parts.js";
import { localBadge, patternTable } from "./patterns.js";
import { saved, set, state } from "./state.js";

export function overviewView() {
  const about = "What is tried and bought together, in groups of similar patterns";
  return [
    headline(),
    filterBar("all"),
    h(
      "div.columns.main-and-side",
      card({ title: "Themes", about }, state.snapshot ? themes() : noSnapshot()),
      h("div.stack", attention(), saved ? resolved() : latestVisits()),
    ),
  ];
}

function headline() {
  const { status, snapshot, conversion } = state;
  const events = Object.values(status.events).reduce((sum, count) => sum + count, 0);
  const rejects = format.number(status.rejects);
  const totals = events
    ? tile("Events", format.number(events), `${rejects} rejected`)
    : tile("Rejects", rejects, "recent messages");
  return h(
    "div.tiles",
    tile("Visits", format.number(currentWindow()?.transactions ?? 0), format.extent()),
    tile(
      "Patterns",
      format.number(snapshot?.pattern_count),
      snapshot && `in ${format.counted(snapshot.themes.length, "theme")}`,
    ),
    conversion?.tried > 0 &&
      tile(
        "Tried, then bought",
        format.percent(conversion.bought / conversion.tried),
        `of ${format.counted(conversion.tried, "garment")}`,
      ),
    saved || !status.engine
      ? totals
      : tile(
          "Events a second",
          format.number(rates().at(-1)),
          `${format.compact(events)} so far`,
          sparkline(rates().slice(-30)),
        ),
  );
}

function themes() {
  const { snapshot } = state;
  const place = new Map(passing().map((pattern, at) => [pattern.index, at]));
  const found = snapshot.themes
    .map((theme) => {
      const places = theme.members
        .filter((index) => place.has(index))
        .map((index) => place.get(index));
      const members = places.sort((a, b) => a - b).map((at) => passing()[at]);
      const lead = members.find((member) => member.index === theme.representative) ?? members[0];
      return { ...theme, members, lead, first: places[0] };
    })
    .filter((theme) => theme.lead);
  if (filtering()) found.sort((a, b) => a.first - b.first);
  if (!found.length)
    return nothing("No theme yet", "Nothing has been tried or bought together often enough.");
  const [open, scale] = [expanded(found), axis(found.map((theme) => theme.support[1]))];
  const draw = (some) =>
    h(
      "ul.themes",
      some.map((theme) => themeRow(theme, theme === open, scale)),
    );
  return paged("themes", found, draw, 8);
}

const itemsOf = (theme) => new Set([...theme.tried, ...theme.items]);

/** Each snapshot finds its themes anew. The one most like the one that was opened stays open. */
function expanded(themes) {
  const likeness = themes.map(itemsOf).map((items) => {
    const shared = state.expanded.filter((item) => items.has(item)).length;
    return shared / (items.size + state.expanded.length - shared);
  });
  const most = Math.max(...likeness);
  return most > 0 ? themes[likeness.indexOf(most)] : null;
}

function themeRow(theme, open, scale) {
  const { members, lead, support } = theme;
  const toggle = () =>
    set({ expanded: open ? [] : [...itemsOf(theme)], tables: { ...state.tables, members: {} } });
  const others = [...itemsOf(theme)].filter((item) => !itemsOf(lead).has(item));
  const also =
    others.length > 0 &&
    `also ${others
      .slice(0, 8)
      .map((item) => nameOf(item))
      .join(", ")}`;
  const facts = [format.counted(members.length, "pattern"), whereabouts(lead), also];
  const range = [...new Set(support.map(format.percent))].join(" to ");
  return h(
    "li",
    h(
      "button.theme",
      { "aria-expanded": String(open), onclick: toggle },
      h(
        "span.what",
        h("span.chips", chips(lead), localBadge(lead)),
        h("span.note", { title: also }, facts.filter(Boolean).join(" · ")),
      ),
      h(
        "span.range.minor",
        track(span(...support.map(scale.place))),
        h("span.note", `support ${range}`),
      ),
      h("span.figure", h("b", format.number(lead.here)), h("span.note", "visits")),
      h("span.figure", h("b", format.times(lead.lift)), h("span.note", "lift")),
    ),
    open && h("div.members", patternTable("members", members, 5)),
  );
}

function whereabouts(pattern) {
  if (Object.keys(state.snapshot.classes).length < 2) return null;
  const classes = Object.keys(pattern.class_counts);
  const stores = [
    ...new Set(classes.map((name) => state.snapshot.classes[name].store).filter(Boolean)),
  ];
  if (!stores.length) return `in ${format.number(classes.length)} of the classes`;
  return stores.length > 2
    ? `in ${format.counted(stores.length, "store")}`
    : `in ${stores.join(" and ")}`;
}

function attention() {
  const alerts = needingAttention().filter((alert) => inStore(alert.store));
  // The newest of each kind come first, so that many of one kind cannot hide another.
  const newest = Object.keys(KINDS).map((kind) => alerts.find((alert) => alert.kind === kind));
  const varied = [...new Set([...alerts.filter((alert) => newest.includes(alert)), ...alerts])];
  const link = h(
    "a",
    { href: "#alerts" },
    alerts.length > 3 ? `All ${format.number(alerts.length)}` : "All alerts",
  );
  return card(
    { title: "Needs attention", actions: link },
    alerts.length
      ? alertList(varied.slice(0, 3))
      : empty("All quiet", "No alert is waiting for you."),
  );
}

function resolved() {
  const alerts = state.alerts.resolved.filter((alert) => inStore(alert.store));
  return alerts.length > 0 && card({ title: "Resolved lately" }, alertList(alerts.slice(0, 4)));
}

function latestVisits() {
  const { latest, names } = state.status;
  const visits = latest.filter((visit) => inStore(visit.store)).slice(0, 4);
  const row = (visit) =>
    h("li", h("span.note", `${format.clock(visit.time)} · ${visit.store}`), chips(visit, names));
  return card(
    { title: "Latest visits" },
    visits.length
      ? h("ul.rows.stacked", visits.map(row))
      : empty("Waiting for visits", "Receipts and fittings show here as they arrive."),
  );
}
