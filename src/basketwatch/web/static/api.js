// Keeps the state up with the server, or fills it from the saved answers.

import { saved, set, state } from "./state.js";

const POLL_MS = 300;
const SLOW_MS = 3000;
const PATIENCE_MS = 15000;

export async function request(path, query = [], body = undefined) {
  const token = localStorage.getItem("token");
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, {
    method: body ? "POST" : "GET",
    headers: {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export function signIn(token) {
  // A header takes only bytes, and the server compares those of UTF-8.
  localStorage.setItem("token", String.fromCharCode(...new TextEncoder().encode(token.trim())));
  set({ connection: "connecting" });
}

export function chooseScope(scope) {
  set({ scope, snapshot: null, conversion: null, parts: {}, selected: null, answer: null });
  if (saved) follow();
}

export async function follow() {
  if (saved) {
    const scope = scopeOf(saved.status);
    const [snapshot, conversion] = [saved.snapshot[scope], saved.conversion[scope]];
    return set({ ...saved, scope, snapshot, conversion, connection: "saved" });
  }
  for (;;) {
    if (state.connection !== "locked") await poll();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

function scopeOf(status) {
  const names = status.scopes.map((scope) => scope.name);
  return names.includes(state.scope) ? state.scope : (names[0] ?? null);
}

async function poll() {
  try {
    const status = await request("status");
    const scope = scopeOf(status);
    const lately = Math.floor(Date.now() / SLOW_MS);
    const snapshot = status.scopes.find((one) => one.name === scope)?.snapshot;
    set({ status, scope, connection: "live" });
    refresh("alerts", `${status.started} ${status.alert_changes} ${lately}`);
    refresh("rejects", `${status.started} ${status.rejects && lately}`);
    refresh("stores", lately);
    if (snapshot) refresh("snapshot", snapshot, scope);
    if (status.engine && scope !== null)
      refresh("conversion", `${snapshot} ${Math.floor(lately / 4)}`, scope);
  } catch (error) {
    set({ connection: error.status === 401 ? "locked" : "lost" });
  }
}

const versions = new Map();
const fetching = new Set();

/** Fetch a part if it has changed. Nobody waits: a large snapshot must not hold up an alert. */
async function refresh(part, version, scope) {
  if (fetching.has(part) || (state[part] && versions.get(part) === version)) return;
  fetching.add(part);
  const answer = await request(part, scope === undefined ? [] : { scope }).catch(() => null);
  fetching.delete(part);
  if (answer && (scope === undefined || scope === state.scope)) {
    versions.set(part, version);
    set({ [part]: answer });
  }
}
