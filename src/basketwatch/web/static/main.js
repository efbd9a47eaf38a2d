// The page: its header, its tabs, and when to draw it.

import { chosen, currentView, linkTo } from "./address.js";
import { alertsView, waitingCount } from "./alerts.js";
import { asking, choices, choicesResource, signIn, signOut, status } from "./api.js";
import { changesView, gapsView } from "./comparisons.js";
import { h, patch } from "./dom.js";
import { filterBar } from "./filter.js";
import { fittingsView } from "./fittings.js";
import * as format from "./format.js";
import { banner, freshnessBadge } from "./freshness.js";
import { healthView } from "./health.js";
import { lookupView } from "./lookup.js";
import { overviewView } from "./overview.js";
import { patternPanel } from "./panel.js";
import { badge, card, empty } from "./parts.js";
import { patternsView } from "./patterns.js";
import { changes, saved, state } from "./state.js";
import { storeView } from "./store.js";
import { valueView } from "./value.js";

const TABS = [
  { id: "overview", title: "Overview", view: overviewView, panel: patternPanel },
  { id: "store", title: "Store", view: storeView, live: true, plain: true },
  { id: "gaps", title: "Gaps", view: gapsView },
  { id: "changes", title: "Changes", view: changesView },
  { id: "patterns", title: "Patterns", view: patternsView, panel: patternPanel },
  { id: "fittings", title: "Fitting rooms", view: fittingsView },
  { id: "value", title: "Value", view: valueView },
  { id: "alerts", title: "Alerts", view: alertsView },
  { id: "lookup", title: "Lookup", view: lookupView, live: true },
  { id: "health", title: "Health", view: healthView },
].filter((tab) => !(tab.live && saved));

function page() {
  const known = [status(), choices()].every(Boolean) && !state.locked;
  const home = known && status().access === "store" ? "store" : "overview";
  const current = TABS.find(({ id }) => id === currentView()) ?? TABS.find(({ id }) => id === home);
  const waiting = known ? waitingCount() : 0;
  document.title = waiting ? `(${waiting}) basketwatch` : "basketwatch";
  const tabs = TABS.map((tab) => link(tab, tab === current, tab.id === "alerts" && waiting));
  const view = () => [filterBar(current.plain), h("div.view", { key: current.id }, current.view())];
  const closed = () =>
    state.locked ? signInForm() : empty(choicesResource().error ? "Not connected" : "Connecting");
  const content = h("main", known ? view() : closed());
  const panel = known ? current.panel?.() : null;
  // The banner comes last, since it speaks of all that the rest has asked for.
  const top = h("header.top", h("h1", logo(), "basketwatch"), h("nav", known && tabs), situation());
  return [top, !panel && banner(), content, panel?.(banner())].filter(Boolean);
}

const logo = () =>
  h(
    "svg",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    h("path", { d: "M5 10h14l-2 8H7zM9 10l3-5 3 5" }),
  );

const link = ({ id, title }, isCurrent, count) =>
  h(
    "a",
    { href: linkTo(id), "aria-current": isCurrent && "page" },
    title,
    count > 0 && badge(format.number(count), "bad"),
  );

function situation() {
  const newest = !state.locked && status()?.freshness.newest;
  const signedIn = !saved && !state.locked && localStorage.getItem("token");
  return h(
    "div.situation",
    h("span.note", { title: "The time of the newest data" }, newest && format.fullMoment(newest)),
    h("span.freshness", !state.locked && freshnessBadge()),
    signedIn && h("button.quiet", { key: "out", onclick: signOut }, "Sign out"),
    h(
      "button.quiet.shade",
      { "aria-label": "Switch between light and dark", onclick: switchShade },
      h("i"),
    ),
  );
}

function signInForm() {
  function submit(event) {
    event.preventDefault();
    signIn(event.target.elements.token.value);
  }
  const about = localStorage.getItem("token")
    ? "That token was not accepted."
    : "Give the token of your store, your region or the chain.";
  const field = h("input", {
    name: "token",
    type: "password",
    "aria-label": "Token",
    placeholder: "Token",
    required: true,
  });
  return card(
    { title: "Sign in", about, name: "narrow" },
    h("form.filters", { onsubmit: submit }, field, h("button", "Sign in")),
  );
}

const root = document.documentElement;

function switchShade() {
  const dark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = dark ? "light" : "dark";
  localStorage.setItem("shade", root.style.colorScheme);
}

let opened = "";

/** When the panel closes, by whatever means, the focus goes back to the row that opened it. */
function draw() {
  patch(document.getElementById("app"), asking(page));
  document.querySelector("dialog:not([open])")?.showModal();
  if (opened && !chosen("open")) {
    const rows = [...document.querySelectorAll("[data-opens]")];
    rows.find((row) => row.dataset.opens === opened)?.focus();
  }
  opened = chosen("open");
}

let drawing = false;

/** Removing an element can fire an event that changes the state, which must wait its turn. */
function drawNow() {
  if (drawing) return queueMicrotask(drawNow);
  drawing = true;
  try {
    draw();
  } finally {
    drawing = false;
  }
}

root.style.colorScheme = localStorage.getItem("shade") ?? "";
changes.addEventListener("change", drawNow);
drawNow();
