// A view asks for what it needs while it is drawn. What was asked for is then kept up to date.
// An answer belongs to its whole question, so none can be shown under another filter.

import { FILTER, pairs } from "./address.js";
import { savedAnswer } from "./saved.js";
import { saved, set, state } from "./state.js";

const BEAT_MS = 250;
const STATUS = { every: 500, patience: 10_000 };
const VIEW = { every: 1000, patience: 120_000 };
/** The server makes nobody wait for a newer answer, so a slow one means that it is in trouble. */
const UPDATE_PATIENCE = 30_000;
const CHOICES = { every: 3000, patience: 120_000 };

/** By URL: the last `answer`, when it was `received`, and the `error` of a later attempt. */
const resources = new Map();

function follow(path, query, pace) {
  const url = `${path}?${new URLSearchParams(query)}`;
  if (!resources.has(url)) {
    resources.set(url, saved ? savedAnswer(path, query) : { ...pace, due: 0 });
  }
  return Object.assign(resources.get(url), { wanted: true });
}

export const statusResource = () => follow("state", [], STATUS);
export const choicesResource = () => follow("choices", [], CHOICES);
export const status = () => statusResource().answer;
export const choices = () => choicesResource().answer;

/** The figures of this name under the filter: `{answer, error}`, of which either may be missing. */
export const ask = (name, extra = []) =>
  follow(`views/${name}`, [...pairs(FILTER), ...extra], VIEW);

/** What the page shows, and the server has failed to bring up to date. */
export const failing = () =>
  [...resources.values()].filter(({ wanted, error }) => wanted && error && !error.isRefusal);

/** Describe the page with `describe`, and forget the answers that it has no use for. */
export function asking(describe) {
  for (const resource of resources.values()) resource.wanted = false;
  const description = describe();
  for (const [url, { wanted }] of resources) if (!wanted) resources.delete(url);
  refreshDue();
  return description;
}

export function refreshAll() {
  for (const resource of resources.values()) resource.due = 0;
  refreshDue();
}

function refreshDue() {
  if (saved || state.locked) return;
  for (const [url, resource] of resources) {
    if (!resource.fetching && resource.due <= Date.now()) refresh(url, resource);
  }
}

async function refresh(url, resource) {
  Object.assign(resource, { fetching: true, due: Infinity });
  try {
    const headers = resource.tag ? { "if-none-match": resource.tag } : {};
    const patience = Math.min(resource.patience, resource.answer ? UPDATE_PATIENCE : Infinity);
    const response = await send(url, { headers }, patience);
    if (response.status !== 304) resource.answer = await response.json();
    resource.tag = response.headers.get("etag");
    resource.received = Date.now();
    resource.age = Number(response.headers.get("x-counted-ago"));
    resource.error = null;
  } catch (error) {
    resource.error = error;
    if (error.isRefusal) resource.answer = resource.tag = null;
  }
  resource.fetching = false;
  resource.due = Math.min(resource.due, Date.now() + resource.every);
  if (resources.get(url) === resource) set({ locked: resource.error?.status === 401 });
}

async function send(url, options, patience) {
  const token = localStorage.getItem("token");
  const response = await fetch(`api/${url}`, {
    ...options,
    headers: { ...options.headers, ...(token && { authorization: `Bearer ${token}` }) },
    cache: "no-store",
    signal: AbortSignal.timeout(patience),
  }).catch(() => {
    throw new Error("the server does not answer");
  });
  const { ok, status } = response;
  if (ok || status === 304) return response;
  // A proxy's error is not JSON. A refusal is the server's considered answer to the question.
  const reason = (await response.json().catch(() => null))?.error;
  const isRefusal = Boolean(reason) && status < 500;
  throw Object.assign(new Error(reason ?? `the server answered ${status}`), { status, isRefusal });
}

/** Ask once. With a `body`, post it. */
export async function request(path, query, body) {
  const headers = { "content-type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  return (await send(`${path}?${new URLSearchParams(query)}`, options, VIEW.patience)).json();
}

export function signIn(token) {
  // A header takes only bytes, and the server compares those of UTF-8.
  localStorage.setItem("token", String.fromCharCode(...new TextEncoder().encode(token.trim())));
  resources.clear();
  set({ locked: false });
}

/** Loading the page anew leaves nothing of what the token could see. */
export function signOut() {
  localStorage.removeItem("token");
  location.replace(location.pathname);
}

addEventListener("storage", ({ key }) => key === "token" && location.reload());
if (!saved) setInterval(refreshDue, BEAT_MS);
