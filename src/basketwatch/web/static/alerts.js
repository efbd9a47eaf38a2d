// Alerts: what happened and how it ended, with the buttons to acknowledge and snooze them.

import { choose, chosen, linkTo, pairs } from "./address.js";
import { ask, refreshAll, request } from "./api.js";
import { h } from "./dom.js";
import { picker } from "./filter.js";
import * as format from "./format.js";
import { cutShort, exporter, itemColumns, paged } from "./lists.js";
import { menu } from "./menu.js";
import { badge, card, empty, loaded, nothing } from "./parts.js";
import { saved, set } from "./state.js";

const KINDS = {
  pattern_emerged: ["New pattern", "accent"],
  pattern_faded: ["Faded pattern", "warn"],
  high_value: ["High value", "accent"],
  watch: ["Watch", "accent"],
  low_conversion: ["Tried, not bought", "warn"],
  unsold_exit: ["Left unpaid", "bad"],
  left_behind: ["Left behind", "warn"],
  long_stay: ["Long stay", "warn"],
  silence: ["Silence", "bad"],
  clock: ["Clock", "warn"],
};
const SNOOZES = { "1 hour": 3600, "1 day": 86_400, "1 week": 604_800 };

const waiting = (alert) => !alert.resolved && !alert.acknowledged && !alert.snoozed_until;

export const waitingCount = () => ask("active-alerts").answer?.waiting ?? 0;

export function alertsView() {
  const kinds = [["", "All"], ...Object.entries(KINDS).map(([kind, [label]]) => [kind, label])];
  return [
    h(
      "div.filters",
      picker("Kind", kinds, chosen("kind"), (kind) => choose({ kind })),
    ),
    h(
      "div.columns",
      alertsCard("Active", "All is as usual."),
      alertsCard("Resolved", "An alert moves here when its cause has passed."),
    ),
  ];
}

function alertsCard(title, hint) {
  const name = `${title.toLowerCase()}-alerts`;
  const of = ask(name, pairs(["kind"]));
  return loaded(title, of, (answer) => {
    const { rows, count, names } = answer;
    const about = count > 0 && `Newest first.${cutShort(rows, count, answer)}`;
    return card(
      { title, about, of, actions: exporter(name, answer, exported(names), rows) },
      rows.length
        ? paged(name, rows, alertList, 10)
        : nothing(answer, `No ${title.toLowerCase()} alerts`, hint),
    );
  });
}

const exported = (names) => ({
  time: (alert) => format.stamp(alert.time, alert.store),
  kind: (alert) => alert.kind,
  state: (alert) => (alert.resolved ? "resolved" : "firing"),
  store: (alert) => alert.store,
  message: (alert) => alert.message,
  resolved: ({ resolved, store }) => resolved && format.stamp(resolved.time, store),
  resolution: (alert) => alert.resolved?.message,
  ...itemColumns(names),
});

/** The first alerts that nobody has answered, but for the kinds that are shown `elsewhere`. */
export function attentionCard(most, elsewhere = []) {
  const of = ask("active-alerts");
  return loaded("Needs attention", of, ({ rows, waiting: count }) => {
    const alerts = rows.filter((alert) => waiting(alert) && !elsewhere.includes(alert.kind));
    // The newest of each kind come first, so that many of one kind cannot hide another.
    const newest = [...Map.groupBy(alerts, (alert) => alert.kind).values()].map(([first]) => first);
    const shown = [...new Set([...newest, ...alerts])].slice(0, most);
    const all = alerts.length > most ? `All ${format.number(count)}` : "All alerts";
    return card(
      { title: "Needs attention", of, actions: h("a", { href: linkTo("alerts") }, all) },
      alerts.length ? alertList(shown) : empty("All quiet", "No alert is waiting for you."),
    );
  });
}

export const alertList = (alerts) => h("ul.rows.alerts", alerts.map(alertRow));

function alertRow(alert) {
  const { store, resolved, snoozed_until: snoozed } = alert;
  const [label, tone] = KINDS[alert.kind] ?? [alert.kind];
  const labels = [
    badge(label, waiting(alert) && tone),
    h("span.note", `${format.moment(alert.time, store)} · ${store ?? "several stores"}`),
    alert.acknowledged && badge("acknowledged"),
    snoozed && badge(`snoozed until ${format.moment(snoozed, store)}`),
  ];
  const ending = resolved && `Resolved ${format.moment(resolved.time, store)}: ${resolved.message}`;
  return h(
    "li",
    { key: alert.id },
    h("div", h("span.chips", labels), h("p", alert.message), ending && h("p.note", ending)),
    !resolved && !saved && buttons(alert),
  );
}

function buttons({ id, acknowledged, snoozed_until: snoozed }) {
  const lengths = Object.entries({ ...SNOOZES, ...(snoozed && { "End snooze": 0 }) });
  const snoozes = lengths.map(([label, seconds]) => [
    label,
    () => answer("snooze", { id, seconds }),
  ]);
  // A disabled button would lose the focus.
  const onclick = () => acknowledged || answer("acknowledge", { id });
  return h(
    "div.actions",
    h("button", { "aria-disabled": acknowledged && "true", onclick }, "Acknowledge"),
    menu(id, "Snooze", snoozes),
  );
}

/** Nothing shows as done until the server has stored it. */
async function answer(action, body) {
  try {
    await request(`alerts/${action}`, [], body);
    set({ refusal: null });
  } catch (error) {
    set({ refusal: `Could not ${action}: ${error.message}.` });
  }
  refreshAll();
}
