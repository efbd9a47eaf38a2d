// The count of any combination. The server says which products a text may mean.

import { allChosen, choose, pairs, without } from "./address.js";
import { ask, request } from "./api.js";
import { bars } from "./charts.js";
import { h } from "./dom.js";
import { LEVELS } from "./filter.js";
import * as format from "./format.js";
import { daysCard, sharesCard } from "./panel.js";
import { card, empty, loaded, nameOf, tile } from "./parts.js";
import { set, state } from "./state.js";

/** The names in the address, and what they say of a product. A term there is "sku:belt". */
const VERBS = { tried: "tried", item: "bought" };
const codeOf = (term) => term.replace(/^\w+:/, "");

export function lookupView() {
  const terms = pairs(Object.keys(VERBS));
  const of = terms.length > 0 && ask("lookup", terms);
  const clear = h(
    "button.quiet",
    { type: "button", onclick: () => choose(without(Object.keys(VERBS))) },
    "Start again",
  );
  return [
    card(
      { title: "Look up any combination", about: "Exact figures, whether or not it is a pattern" },
      h(
        "form.filters",
        { onsubmit: resolve },
        h("input", {
          name: "text",
          placeholder: "A name, code or barcode",
          "aria-label": "Product, style or category",
          autocomplete: "off",
        }),
        h("button", { name: "item" }, "Add as bought"),
        h("button", { name: "tried" }, "Add as tried"),
        of && clear,
      ),
      state.candidates && candidates(state.candidates),
      of
        ? h(
            "div.chips.terms",
            terms.map((pair) => removable(...pair, of.answer?.names ?? {})),
          )
        : !state.candidates &&
            empty("Add a product", "Then add more, to see how often they go together."),
    ),
    of && loaded("Result", of, (answer) => result(answer, of)),
  ];
}

async function resolve(event) {
  event.preventDefault();
  const [form, name] = [event.target, event.submitter?.name ?? "item"];
  const text = form.elements.text.value.trim();
  if (!text) return;
  try {
    const { products, count } = await request("products", { text });
    if (count > 0 && form.elements.text.value.trim() === text) form.reset();
    if (count === 1) add(name, products[0]);
    else set({ candidates: { text, name, products, count } });
  } catch (error) {
    set({ refusal: `Could not look that up: ${error.message}.` });
  }
}

function add(name, { level, item }) {
  state.candidates = null;
  choose({ [name]: [...new Set([...allChosen(name), `${level}:${item}`])] });
}

function candidates({ text, name, products, count }) {
  if (!count) return empty("No such product", `None is called “${text}”, or has that code.`);
  const button = (product) =>
    h(
      "button",
      { onclick: () => add(name, product) },
      product.name,
      h("span.note", ` ${LEVELS[product.level].toLowerCase()} ${product.item}`),
    );
  const more =
    count > products.length &&
    ` These are ${products.length} of ${format.number(count)}: type more.`;
  return h(
    "div.candidates",
    { role: "group", "aria-label": "Which one?" },
    h("p", `Which “${text}” do you mean?`, more),
    h("div.links", products.map(button)),
  );
}

function removable(name, term, names) {
  const [level] = term.split(":");
  const label = nameOf(codeOf(term), names) + (level === "sku" ? "" : ` (any of this ${level})`);
  const onclick = () => choose({ [name]: allChosen(name).filter((other) => other !== term) });
  return h(
    "span.chip",
    { key: `${name} ${term}`, class: VERBS[name], title: codeOf(term) },
    `${VERBS[name]} ${label}`,
    h("button", { "aria-label": `Remove ${label}`, onclick }, "×"),
  );
}

function result({ rows: [row], visits, money, names }, of) {
  if (row.count === 0) {
    const hint = `None of ${format.counted(visits, "visit")} holds all of these.`;
    return card({ title: "Result", of }, empty("In no visit", hint));
  }
  const worth = (amount) => format.worth(amount, money);
  const share = (item, at) => ({
    label: nameOf(item, names),
    value: row.utilities[at],
    text: worth(row.utilities[at]),
  });
  return [
    card(
      { title: "Result", of },
      h(
        "div.stack",
        h(
          "div.tiles",
          tile(
            "Visits",
            format.number(row.count),
            `${format.percent(row.count / visits)} of all ${format.number(visits)}`,
          ),
          row.items.length > 0 &&
            tile(format.worthName(money), worth(row.utility), "of these products"),
          tile("Whole baskets", worth(row.baskets), "all that those visits bought"),
        ),
        row.items.length > 1 && !money.missing && bars(row.items.map(share)),
      ),
    ),
    h(
      "div.columns",
      daysCard(row, of),
      row.stores.length > 1 && sharesCard("By store", row.stores, of),
    ),
  ];
}
