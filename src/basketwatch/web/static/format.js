// Numbers, money and times in the reader's language, and the chain's time zone.

import { state } from "./state.js";

const formats = new Map();

function formatted(Kind, options, value) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Kind(undefined, options));
  return formats.get(key).format(value);
}

const figure = (options) => (value) =>
  Number.isFinite(value) ? formatted(Intl.NumberFormat, options, value) : "–";

export const number = figure({ maximumFractionDigits: 0 });
export const decimal = figure({ maximumFractionDigits: 1 });
export const compact = figure({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = figure({ style: "percent", maximumSignificantDigits: 2 });
export const finePercent = figure({ style: "percent", maximumSignificantDigits: 3 });
export const wholePercent = figure({ style: "percent", maximumFractionDigits: 0 });
export const times = (ratio) => `${ratio < 100 ? decimal(ratio) : compact(ratio)}×`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A utility in whole units of money, or of goods. */
export function units(utility) {
  const { utility: kind, decimals } = state.status.settings;
  return kind === "quantity" ? utility : utility / 10 ** decimals;
}

export function worth(utility) {
  const { utility: kind, currency } = state.status.settings;
  if (kind === "quantity" || !/^[a-z]{3}$/i.test(currency ?? "")) return number(units(utility));
  return figure({ style: "currency", currency, maximumFractionDigits: 0 })(units(utility));
}

const UNITS = { w: "week", d: "day", h: "hour", m: "minute", s: "second" };

/** The window's setting, to follow the word "visits". */
export function extent() {
  const { window } = state.status.settings;
  const [, amount, unit] = window.match(/^(\d+)([wdhms]?)$/) ?? [];
  if (!amount) return `in the last ${window}`;
  return unit
    ? `in the last ${counted(Number(amount), UNITS[unit])}`
    : `of the last ${number(Number(amount))}`;
}

/** "Revenue", "Margin" or "Quantity". */
export const worthName = () => capital(state.status.settings.utility);

const dated = (options) => (time) =>
  formatted(
    Intl.DateTimeFormat,
    { ...options, timeZone: state.status.settings.timezone },
    new Date(time),
  );

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
export const clock = dated(CLOCK);
export const second = dated({ ...CLOCK, second: "2-digit" });
export const day = dated({ day: "numeric", month: "short" });
export const moment = dated({ day: "numeric", month: "short", ...CLOCK });
export const fullMoment = dated({ dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
