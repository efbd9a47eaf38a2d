// Stands in for the server when the page is a file. The file holds one period and one level, and
// its lists can be narrowed to some stores or products here.

import { saved } from "./state.js";

/** The views whose rows name products. */
const BY_PRODUCT = [
  "patterns",
  "value",
  "fittings",
  "gaps",
  "changes",
  "poor-fits",
  "active-alerts",
  "resolved-alerts",
];
/** The views whose rows each belong to a store, so that the chain's answer holds any store's. */
const BY_STORE = ["gaps", "poor-fits", "active-alerts", "resolved-alerts", "matches", "rejects"];

const refused = (reason) => ({ error: Object.assign(new Error(reason), { isRefusal: true }) });

export function savedAnswer(path, query) {
  if (!path.startsWith("views/")) return { answer: saved[path] };
  const [name, asked] = [path.slice("views/".length), Object.fromEntries(query)];
  const kind = ["store", "region", "scope"].find((one) => asked[one]);
  const own = saved.views[kind ? `${kind}:${asked[kind]}` : ""];
  let answer = own?.[name];
  if (name === "value" && asked.singles) answer = own?.singles;
  if (!answer && BY_STORE.includes(name)) {
    const stores = saved.choices.stores.filter((store) => store[kind] === asked[kind]);
    const here = new Set(stores.map(({ store }) => store));
    answer = narrowed(saved.views[""][name], (row) => here.has(row.store));
    answer.place = asked[kind];
  }
  if (!answer) {
    return refused(
      "this file holds that only for the chain and its largest parts. " +
        "`basketwatch report` gives it for any store",
    );
  }
  if (name === "lookup") return detail(answer, query);
  if (asked.kind) answer = narrowed(answer, (row) => row.kind === asked.kind);
  return { answer: asked.product ? withProduct(name, answer, asked.product) : answer };
}

function narrowed(answer, passes) {
  const [rows, sizes] = [answer.rows.filter(passes), answer.sizes?.filter(passes)];
  const wasCut = answer.count > answer.rows.length;
  const counts = { count: rows.length, waiting: rows.length, size_count: sizes?.length };
  return { ...answer, rows, sizes, ...counts, wasCut };
}

function detail(answer, query) {
  const codes = (verb) =>
    query.filter(([name]) => name === verb).map(([, term]) => term.replace(/^\w+:/, ""));
  const key = JSON.stringify([codes("item"), codes("tried")]);
  const found = answer.rows.find((row) => JSON.stringify([row.items, row.tried]) === key);
  return found
    ? { answer: { ...answer, rows: [found] } }
    : refused(`this file holds these figures for the best ${answer.rows.length} patterns only`);
}

const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[-_\s]+/g, " ")
    .trim();

/** As on the server: the products of exactly this name or code, or else those with each word. */
function withProduct(name, answer, text) {
  if (!BY_PRODUCT.includes(name)) return { ...answer, ignores: [...answer.ignores, "product"] };
  const words = folded(text).split(/\s+/);
  const spellings = Object.entries(answer.names).map(([code, own]) => [
    code,
    [own, code].map(folded),
  ]);
  const exact = spellings.filter(([, texts]) => texts.includes(words.join(" ")));
  const worded = spellings.filter(([, texts]) =>
    words.every((word) => texts.join(" ").includes(word)),
  );
  const codes = new Set((exact.length ? exact : worded).map(([code]) => code));
  const holds = (row) => [...row.items, ...row.tried].some((code) => codes.has(code));
  return { ...narrowed(answer, holds), product: text };
}
