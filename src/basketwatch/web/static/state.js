// All that the page shows is drawn from this one object.

const embedded = document.getElementById("answers");

/** The API's answers, when the page is a file that `replay` wrote. */
export const saved = embedded && JSON.parse(embedded.textContent);

export const state = {
  // From the server
  status: null,
  snapshot: null,
  alerts: null,
  conversion: null,
  stores: null,
  rejects: null,
  connection: "connecting",
  // From the user
  scope: null,
  parts: {},
  search: "",
  kind: "",
  selected: null,
  expanded: [],
  tables: {},
  singles: false,
  asked: [],
  answer: null,
  problem: null,
};

export const changes = new EventTarget();

export function set(values) {
  Object.assign(state, values);
  changes.dispatchEvent(new Event("change"));
}
