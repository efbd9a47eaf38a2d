// Numbers, money and times in the reader's language. A time is in the zone of its store.

import { chosen } from "./address.js";
import { choices } from "./api.js";

const formats = new Map();

function formatter(Kind, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Kind(undefined, options));
  return formats.get(key);
}

const figure = (options) => (value) =>
  Number.isFinite(value) ? formatter(Intl.NumberFormat, options).format(value) : "–";

export const number = figure({ maximumFractionDigits: 0 });
export const decimal = figure({ maximumFractionDigits: 1 });
export const compact = figure({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = figure({ style: "percent", maximumSignificantDigits: 2 });
export const wholePercent = figure({ style: "percent", maximumFractionDigits: 0 });
export const times = (ratio) => `${ratio < 100 ? decimal(ratio) : compact(ratio)}×`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** An amount of minor units as whole units, or null where an answer's `money` has no meaning. */
export const units = (amount, money) => (money.missing ? null : amount / 10 ** money.decimals);

/** An amount with all of its decimals, so that parts add up to their sum. */
export function worth(amount, money) {
  if (money.missing) return money.missing;
  const digits = { minimumFractionDigits: money.decimals, maximumFractionDigits: money.decimals };
  const { currency } = money;
  const named = /^[a-z]{3}$/i.test(currency ?? "") && { style: "currency", currency };
  return figure({ ...digits, ...named })(units(amount, money));
}

/** "Revenue", "Margin" or "Quantity". */
export const worthName = (money) => capital(money.kind);

export function duration(seconds) {
  const steps = [
    [86_400, "day"],
    [3600, "hour"],
    [60, "minute"],
  ];
  const [size, unit] = steps.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  return counted(Math.floor(Math.max(seconds, 0) / size), unit);
}

const zones = new WeakMap();

/** A time that is no one store's is in the chosen store's zone, or else in the chain's. */
function zoneOf(store) {
  const known = choices();
  if (!known) return undefined;
  if (!zones.has(known)) zones.set(known, new Map(known.stores.map((s) => [s.store, s.timezone])));
  const only = known.stores.length === 1 && known.stores[0].store;
  return zones.get(known).get(store || chosen("store") || only) ?? known.timezone;
}

const timed = (options) => (time, store) =>
  formatter(Intl.DateTimeFormat, { ...options, timeZone: zoneOf(store) }).format(new Date(time));

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DAY = { day: "numeric", month: "short" };
export const clock = timed(CLOCK);
export const second = timed({ ...CLOCK, second: "2-digit" });
export const moment = timed({ ...DAY, ...CLOCK, timeZoneName: "short" });
export const fullMoment = timed({ ...DAY, year: "numeric", ...CLOCK, timeZoneName: "short" });

/** A time for a file, in its store's zone: 2026-03-02 14:05:00 GMT+09:00. */
export function stamp(time, store) {
  const date = { year: "numeric", month: "2-digit", day: "2-digit", second: "2-digit" };
  const options = { ...date, ...CLOCK, timeZoneName: "longOffset", timeZone: zoneOf(store) };
  const parts = new Intl.DateTimeFormat("en", options).formatToParts(new Date(time));
  const of = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return `${of.year}-${of.month}-${of.day} ${of.hour}:${of.minute}:${of.second} ${of.timeZoneName}`;
}

// A day, such as "2026-03-02", is each store's own and has no zone.
const calendar = (options) => formatter(Intl.DateTimeFormat, { ...options, timeZone: "UTC" });
export const day = (date) => calendar(DAY).format(new Date(date));
export const weekday = (date) => calendar({ weekday: "long" }).format(new Date(date));
export const days = (first, last) =>
  calendar({ ...DAY, year: "numeric" }).formatRange(new Date(first), new Date(last));
