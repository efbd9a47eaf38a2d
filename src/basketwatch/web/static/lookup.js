// Ask the closed table about any itemset.

import { request } from "./api.js";
import { bars } from "./charts.js";
import { h } from "./dom.js";
import { nameOf } from "./filters.js";
import * as format from "./format.js";
import { card, chips, empty, tile } from "./parts.js";
import { set, state } from "./state.js";

const MOST_SUGGESTIONS = 2000;

/** The code of each product that the page knows by name. */
function knownCodes() {
  const tried = (state.conversion?.items ?? []).map(({ name, item }) => [name, item]);
  const mined = (state.snapshot?.patterns ?? []).flatMap((pattern) => pattern.items);
  return new Map([...tried, ...mined.map((item) => [nameOf(item), item])]);
}

async function ask(asked) {
  set({ asked, answer: null, problem: null });
  if (!asked.length) return;
  try {
    const answer = await request("lookup", [["scope", state.scope], ...asked]);
    if (state.asked === asked) set({ answer });
  } catch (error) {
    set({ problem: `Could not look that up: ${error.message}` });
  }
}

function add(event) {
  event.preventDefault();
  const text = event.target.elements.product.value.trim();
  event.target.reset();
  if (text) ask([...state.asked, [event.submitter.name, knownCodes().get(text) ?? text]]);
}

export function lookupView() {
  const suggestions = [...knownCodes().keys()].slice(0, MOST_SUGGESTIONS).sort();
  return card(
    {
      title: "Look up any combination",
      about: "Exact figures from the live window, whether or not it is a pattern",
    },
    h(
      "form.filters",
      { onsubmit: add },
      h("input", {
        name: "product",
        list: "products",
        placeholder: "A product's name, code or barcode",
        "aria-label": "Product",
        autocomplete: "off",
      }),
      h(
        "datalist",
        { id: "products" },
        suggestions.map((name) => h("option", { value: name })),
      ),
      h("button", { name: "item" }, "Add as bought"),
      h("button", { name: "tried" }, "Add as tried"),
      state.asked.length > 0 &&
        h("button.quiet", { type: "button", onclick: () => ask([]) }, "Start again"),
    ),
    state.answer
      ? result(state.answer)
      : empty("Add a product", "Then add more, to see how often they go together."),
  );
}

function result(answer) {
  const { count, names, transactions, utility } = answer;
  if (count === 0) {
    return h(
      "div.stack",
      chips(answer, names),
      empty("In no visit of the window", "Check the names, or try fewer products."),
    );
  }
  const share = ([item, value]) => ({
    label: nameOf(item, names),
    value,
    text: format.worth(value),
  });
  return h(
    "div.stack",
    chips(answer, names),
    h(
      "div.tiles",
      tile(
        "Visits",
        format.number(count),
        `${format.percent(count / transactions)} of all ${format.number(transactions)}`,
      ),
      tile(format.worthName(), format.worth(utility), "of these products"),
      tile("Whole baskets", format.worth(answer.twu), "all that those visits bought"),
    ),
    answer.items.length > 1 && bars(Object.entries(answer.item_utilities).map(share)),
  );
}
