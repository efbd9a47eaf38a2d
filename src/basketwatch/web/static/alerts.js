// Alerts, with the buttons to acknowledge and snooze them.

import { request } from "./api.js";
import { h } from "./dom.js";
import { filterBar, inStore, mentions, picker } from "./filters.js";
import * as format from "./format.js";
import { ITEM_COLUMNS, badge, card, exporter, nothing, paged } from "./parts.js";
import { saved, set, state } from "./state.js";

export const KINDS = {
  pattern_emerged: ["New pattern", "accent"],
  pattern_faded: ["Faded pattern", "warn"],
  high_value: ["High value", "accent"],
  watch: ["Watch", "accent"],
  low_conversion: ["Low conversion", "warn"],
  unsold_exit: ["Unsold exit", "bad"],
  silence: ["Silence", "bad"],
  clock: ["Clock", "warn"],
};
const SNOOZES = { "1 hour": 3600, "1 day": 86_400, "1 week": 604_800, "End snooze": 0 };

const waiting = (alert) => alert.state === "firing" && !alert.acknowledged && !alert.snoozed_until;

export const needingAttention = () => state.alerts?.active.filter(waiting) ?? [];

export function alertsView() {
  const ofKind = (alert) => !state.kind || alert.kind === state.kind;
  const passes = (alert) =>
    ofKind(alert) &&
    inStore(alert.store) &&
    mentions(alert.message, ...alert.items, ...alert.tried);
  const [active, resolved] = ["active", "resolved"].map(
    (part) => state.alerts?.[part].filter(passes) ?? [],
  );
  const fields = ["time", "kind", "state", "store", "message"].map((key) => [
    key,
    (alert) => alert[key],
  ]);
  const exported = { ...Object.fromEntries(fields), ...ITEM_COLUMNS };
  const list = (title, alerts, about, hint) =>
    card(
      { title, about, actions: exporter(`${title.toLowerCase()}-alerts`, exported, alerts) },
      alerts.length
        ? paged(title, alerts, alertList, 10)
        : nothing(`No ${title.toLowerCase()} alerts`, hint),
    );
  const kinds = [["", "All"], ...Object.entries(KINDS).map(([kind, [label]]) => [kind, label])];
  const [held, all] = [state.alerts?.active.length, state.alerts?.active_count];
  const order =
    held < all ? `The newest ${format.number(held)} of ${format.number(all)}` : "Newest first";
  return [
    filterBar(
      "store",
      picker("Kind", kinds, state.kind, (kind) => set({ kind })),
    ),
    h(
      "div.columns",
      list("Active", active, order, "All is as usual."),
      list(
        "Resolved",
        resolved,
        "The most recent",
        "An alert moves here when its cause has passed.",
      ),
    ),
  ];
}

export const alertList = (alerts) => h("ul.rows.alerts", alerts.map(alertRow));

function alertRow(alert) {
  const [label, tone] = KINDS[alert.kind] ?? [alert.kind];
  const labels = [
    badge(label, waiting(alert) && tone),
    h("span.note", [format.moment(alert.time), alert.store].filter(Boolean).join(" · ")),
    alert.acknowledged && badge("acknowledged"),
    alert.snoozed_until && badge(`snoozed until ${format.moment(alert.snoozed_until)}`),
  ];
  return h(
    "li",
    { key: alert.id },
    h("div", h("span.chips", labels), h("p", alert.message)),
    alert.state === "firing" && !saved && buttons(alert),
  );
}

function buttons({ id, acknowledged, snoozed_until: snoozed }) {
  function snooze({ target }) {
    act("snooze", { id, seconds: SNOOZES[target.value] });
    target.selectedIndex = 0;
  }
  const options = Object.entries(SNOOZES).map(([label, seconds]) =>
    h("option", { hidden: !seconds && !snoozed }, label),
  );
  return h(
    "div.actions",
    h(
      "button",
      { disabled: acknowledged, onclick: () => act("acknowledge", { id }) },
      "Acknowledge",
    ),
    h(
      "select",
      { "aria-label": "Snooze", onchange: snooze },
      h("option", { hidden: true }, "Snooze"),
      options,
    ),
  );
}

async function act(action, body) {
  try {
    set({ alerts: await request(`alerts/${action}`, [], body), problem: null });
  } catch (error) {
    set({ problem: `Could not ${action}: ${error.message}` });
  }
}
