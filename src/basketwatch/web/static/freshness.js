// One judgement of whether the page can be believed. The badge and the banner both show it.

import { failing, statusResource } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { badge } from "./parts.js";
import { saved, state } from "./state.js";

/** By the server's state: the badge, its tone, and what is wrong. */
const STATES = {
  live: ["Live", "accent"],
  starting: ["Starting", "warn", "basketwatch is starting, or still waiting for Kafka."],
  stalled: [
    "Stalled",
    "bad",
    "basketwatch has stopped taking in events: Kafka or the disk does not answer.",
  ],
  behind: ["Catching up", "warn", "basketwatch is catching up on a backlog."],
  quiet: ["No events", "warn", "No events are arriving from the stores."],
};

const ago = (time) => format.duration((Date.now() - time) / 1000);

function judge() {
  if (saved) return { label: "Report" };
  const status = statusResource();
  if (status.error) {
    const problem = `This page is out of date: ${status.error.message}.`;
    return { label: "Offline", tone: "bad", problem: `${problem} ${ageOfData(status)}` };
  }
  if (!status.answer) return {};
  const [label, tone, problem] = STATES[status.answer.freshness.state];
  const [failed] = failing();
  const problems = [problem, problem && ageOfData(status), failed && failure(failed)];
  return {
    ...(failed && !problem ? { label: "Out of date", tone: "bad" } : { label, tone }),
    problem: problems.filter(Boolean).join(" "),
  };
}

/** The age comes from the server's clock: a phone's may be wrong. */
function ageOfData({ answer, received }) {
  const { newest, age } = answer?.freshness ?? {};
  if (!newest) return "There is no data yet.";
  return `The newest data is from ${format.fullMoment(newest)}, ${ago(received - 1000 * age)} ago.`;
}

function failure({ error, answer, received }) {
  const shown = answer ? `Those shown are from ${ago(received)} ago.` : ageOfData(statusResource());
  return `Some figures could not be loaded: ${error.message}. ${shown}`;
}

export function freshnessBadge() {
  const { label, tone } = judge();
  return label && badge(label, tone && `${tone} dot`);
}

export function banner() {
  const { tone, problem } = state.locked ? {} : judge();
  return h(
    "div.banners",
    { key: "banners" },
    h("div.banner", { role: "status", class: tone }, problem),
    h("div.banner.bad", { role: "alert" }, state.refusal),
  );
}
