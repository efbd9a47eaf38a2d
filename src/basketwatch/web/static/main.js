// The page: its header, its tabs, and when to draw it.

import { alertsView, needingAttention } from "./alerts.js";
import { chooseScope, follow, signIn } from "./api.js";
import { h, patch } from "./dom.js";
import { picker } from "./filters.js";
import { fittingsView } from "./fittings.js";
import * as format from "./format.js";
import { currentWindow, healthView } from "./health.js";
import { lookupView } from "./lookup.js";
import { overviewView } from "./overview.js";
import { badge, card, empty } from "./parts.js";
import { patternPanel, patternsView } from "./patterns.js";
import { changes, saved, set, state } from "./state.js";
import { valueView } from "./value.js";

const TABS = [
  { id: "overview", title: "Overview", view: overviewView },
  { id: "patterns", title: "Patterns", view: patternsView },
  { id: "fittings", title: "Fitting rooms", view: fittingsView },
  { id: "value", title: "Value", view: valueView },
  { id: "alerts", title: "Alerts", view: alertsView },
  { id: "lookup", title: "Lookup", view: lookupView, live: true },
  { id: "health", title: "Health", view: healthView },
];

function page() {
  const { status, connection } = state;
  const tabs = TABS.filter((tab) => !tab.live || (!saved && status?.engine));
  const current = tabs.find((tab) => `#${tab.id}` === location.hash) ?? tabs[0];
  const open = status && connection !== "locked";
  const lost =
    connection === "lost" &&
    "The server does not answer, so this page is out of date. Trying again.";
  const problem = lost || state.problem;
  return [
    h(
      "header.top",
      h("h1", logo(), "basketwatch"),
      h("nav", open && tabs.map((tab) => link(tab, current))),
      situation(),
    ),
    h("div.problem", { role: "alert", onclick: () => set({ problem: null }) }, problem),
    h(
      "main",
      { key: open && current.id },
      open ? current.view() : connection === "locked" ? signInForm() : empty("Connecting"),
    ),
    open && patternPanel(),
  ].filter(Boolean);
}

const logo = () =>
  h(
    "svg",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    h("path", { d: "M5 10h14l-2 8H7zM9 10l3-5 3 5" }),
  );

function link(tab, current) {
  const count = tab.id === "alerts" && needingAttention().length;
  return h(
    "a",
    { href: `#${tab.id}`, "aria-current": tab === current && "page" },
    tab.title,
    count > 0 && badge(format.number(count), "bad"),
  );
}

function situation() {
  const { status, connection } = state;
  const time = status && currentWindow()?.time;
  const scopes = status?.scopes.map(({ name }) => [name, name]) ?? [];
  const live = status?.ready ? badge("Live", "accent dot") : badge("Not ready", "warn dot");
  const badges = { live, saved: badge("Report"), lost: badge("Offline", "bad dot") };
  return h(
    "div.situation",
    h("span", scopes.length > 1 && picker("Scope", scopes, state.scope, chooseScope)),
    h(
      "span.note",
      { title: "The time of the events" },
      time && `${format.fullMoment(1000 * time)} ${status.settings.timezone}`,
    ),
    h("span", badges[connection]),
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
    : "This dashboard needs its token.";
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

function draw() {
  patch(document.getElementById("app"), page());
  document.querySelector("dialog:not([open])")?.showModal();
  const count = needingAttention().length;
  document.title = count ? `(${count}) basketwatch` : "basketwatch";
}

root.style.colorScheme = localStorage.getItem("shade") ?? "";
changes.addEventListener("change", draw);
addEventListener("hashchange", () => set({ problem: null, kind: "" }));
follow();
