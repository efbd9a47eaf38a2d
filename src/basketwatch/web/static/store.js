// A store's own page, made for a phone on the shop floor.

import { chosen, linkTo, pairs } from "./address.js";
import { alertList, attentionCard } from "./alerts.js";
import { ask, choices } from "./api.js";
import { hourChart } from "./charts.js";
import { topGapsCard } from "./comparisons.js";
import { h } from "./dom.js";
import { byName } from "./filter.js";
import * as format from "./format.js";
import { paged } from "./lists.js";
import { card, chip, empty, legend, loaded, tile } from "./parts.js";

export function storeView() {
  const [[kind, name] = []] = pairs(["region", "scope"]);
  const stores = choices().stores.filter((store) => !kind || store[kind] === name);
  if (!chosen("store") && stores.length !== 1) {
    return storeChoice(stores.map(({ store }) => store).sort(byName));
  }
  return h(
    "div.columns.store",
    h("div.stack", roomsCard(), leftBehindCard(), attentionCard(5, ["left_behind"])),
    h("div.stack", todayCard(), topGapsCard(3)),
  );
}

function storeChoice(stores) {
  const link = (store) =>
    h("a", { href: linkTo("store", { store, region: "", scope: "" }) }, store);
  return card(
    { title: "Choose a store", about: "This page shows one store as it is now" },
    stores.length
      ? paged("stores", stores, (some) => h("div.links", some.map(link)), 60)
      : empty("No stores yet", "A store shows here with its first receipt or fitting."),
  );
}

function roomsCard() {
  const [title, of] = ["In the fitting rooms", ask("rooms")];
  return loaded(title, of, ({ rows: rooms, names }) => {
    const garments = (verb, codes, tone) =>
      codes.length > 0 &&
      h(
        "span.chips",
        h("span.verb", verb),
        codes.map((code) => chip(code, names, tone)),
      );
    const row = ({ room, seconds, tried, items: offers }) =>
      h(
        "li",
        { key: room },
        h(
          "div.room",
          h("b", room),
          h("span", seconds < 60 ? "just now" : `${Math.floor(seconds / 60)} min`),
        ),
        garments("trying", tried, "tried"),
        garments("offer", offers, "bought"),
      );
    return card(
      { title, of },
      rooms.length ? h("ul.rows.stacked", rooms.map(row)) : empty("Nobody is in a fitting room"),
    );
  });
}

function leftBehindCard() {
  const of = ask("active-alerts");
  const left = of.answer?.rows.filter((alert) => alert.kind === "left_behind") ?? [];
  return left.length > 0 && card({ title: "Left behind", of }, alertList(left));
}

function todayCard() {
  const of = ask("today");
  return loaded("Against a usual day", of, (answer) => {
    const { day, usual, usual_days: days, money, until } = answer;
    const compared = (label, figure, show, known = usual) =>
      tile(label, show(day[figure]), known && `usually ${show(usual[figure])}`);
    const worth = (amount) => format.worth(amount, money);
    const alike = answer.same_weekday ? format.weekday(answer.last) : "day";
    const upTo = until ? `, up to ${format.clock(until)}` : "";
    const about = usual
      ? `Against the average of ${format.counted(days, `earlier ${alike}`)}${upTo}`
      : "There is no earlier day to compare it with yet";
    return card(
      { title: "Against a usual day", about, of },
      h(
        "div.tiles",
        compared("Visits", "visits", format.number),
        compared(format.worthName(money), "worth", worth, usual && !money.missing),
        (day.tried > 0 || usual?.tried > 0) && [
          compared("Tried", "tried", format.number),
          compared("Then bought", "tried_and_bought", format.number),
        ],
      ),
      answer.hours.length > 0 && [
        hourChart("Visits by hour", answer.hours),
        legend(["accent", "Visits in each hour"], ...(usual ? [["plain", "Usually"]] : [])),
      ],
    );
  });
}
