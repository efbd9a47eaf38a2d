// What the page knows beside its address. Every change draws the page again.

const embedded = document.getElementById("answers");

/** The server's answers, when the page is a file that `replay` wrote. */
export const saved = embedded && JSON.parse(embedded.textContent);

export const state = {
  /** Whether the server wants a token that the page does not have. */
  locked: false,
  /** Why the last thing that the user did has failed. */
  refusal: null,
  /** The text in the product box, until it goes to the address. */
  typed: null,
  /** The alert whose snooze menu is open. */
  menu: null,
  /** What a lookup's text might mean, when it names no product or several. */
  candidates: null,
};

export const changes = new EventTarget();

export function set(values = {}) {
  Object.assign(state, values);
  changes.dispatchEvent(new Event("change"));
}
