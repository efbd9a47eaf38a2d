// Charts. Positions are percentages, so they fit any width with no measuring and no stretched text.

import { h } from "./dom.js";
import * as format from "./format.js";

const pc = (share) => `${(100 * share).toFixed(2)}%`;
const largest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);

/** An axis from 0 past the largest value, with round ticks. */
export function axis(values, label) {
  const most = Math.max(largest(values), 4);
  const unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = unit * [1, 2, 5, 10].find((factor) => most / (unit * factor) <= 5);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
  return { ticks, label, place: (value) => value / ticks.at(-1) };
}

function timeAxis(moments, label) {
  const [first, span] = [moments[0], moments.at(-1) - moments[0] || 1];
  const ticks = [0, 1, 2].map((at) => first + (span * at) / 2);
  return { ticks, label, place: (value) => (value - first) / span };
}

function frame(title, x, y, marks) {
  const level = (tick) => pc(1 - y.place(tick));
  return h(
    "svg",
    { role: "img", "aria-label": title },
    y.ticks.map((tick) => [
      h("line.grid", { x1: 0, x2: "100%", y1: level(tick), y2: level(tick) }),
      h("text.tick.left", { x: -8, y: level(tick) }, y.label(tick)),
    ]),
    x.ticks.map((tick) =>
      h("text.tick.below", { x: pc(x.place(tick)), y: "100%", dy: 20 }, x.label(tick)),
    ),
    marks,
  );
}

/** A line with the area under it. */
export function lineChart(title, moments, values, timeLabel) {
  const [x, y] = [timeAxis(moments, timeLabel), axis(values, format.compact)];
  const points = values.map((value, at) => [
    100 * x.place(moments[at]),
    100 - 100 * y.place(value),
  ]);
  const path = points.map((point) => point.map((side) => side.toFixed(1))).join("L");
  const line = h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    h("path.area", { d: `M0,100L${path}V100Z` }),
    h("path.line", { d: `M${path}` }),
  );
  return h("figure.chart", frame(title, x, y, line));
}

/** A column for each label. Each of `series` has a `tone`, a `width` and one of `values` for each. */
function columnChart(title, labels, series) {
  const y = axis(
    series.flatMap(({ values }) => values),
    format.compact,
  );
  const last = labels.length - 1;
  const ticks = [...new Set([0, last > 3 ? Math.round(last / 2) : 0, last])];
  const x = { ticks, label: (at) => labels[at], place: (at) => (at + 0.5) / labels.length };
  const column = ({ tone, width }, value, at) =>
    h(
      "rect.column",
      {
        class: tone,
        x: pc(x.place(at - width / 2)),
        width: pc(width / labels.length),
        y: pc(1 - y.place(value)),
        height: pc(y.place(value)),
      },
      h("title", `${labels[at]}: ${format.decimal(value)}`),
    );
  const marks = series.map((one) => one.values.map((value, at) => column(one, value, at)));
  return h("figure.chart", frame(title, x, y, marks));
}

export function dayChart(title, days, valueOf) {
  const series = { tone: "accent", width: 0.7, values: days.map(valueOf) };
  return columnChart(
    title,
    days.map(({ day }) => format.day(day)),
    [series],
  );
}

/** Each hour's `visits`, in front of its `usual` ones. */
export function hourChart(title, hours) {
  const labels = hours.map(({ hour }) => `${String(hour).padStart(2, "0")}:00`);
  return columnChart(title, labels, [
    { tone: "plain pale", width: 0.86, values: hours.map(({ usual }) => usual) },
    { tone: "accent", width: 0.5, values: hours.map(({ visits }) => visits) },
  ]);
}

/** Each point has `x`, `y`, `title`, and perhaps a `tone`. `slope` draws the line of the average. */
export function scatter(title, points, slope, names, label) {
  const x = axis(
    points.map((point) => point.x),
    label,
  );
  const y = axis(
    points.map((point) => point.y),
    label,
  );
  const end = Math.min(x.ticks.at(-1), y.ticks.at(-1) / slope);
  const marks = [
    h("line.average", {
      x1: 0,
      y1: "100%",
      x2: pc(x.place(end)),
      y2: pc(1 - y.place(end * slope)),
    }),
    points.map((point) =>
      h(
        "circle.mark",
        { class: point.tone, cx: pc(x.place(point.x)), cy: pc(1 - y.place(point.y)), r: 4.5 },
        h("title", point.title),
      ),
    ),
    h("text.name.below", { x: "50%", y: "100%", dy: 40 }, names.x),
    h("text.name", { x: -40, y: -16 }, names.y),
  ];
  return h("figure.chart.tall", frame(title, x, y, marks));
}

/** A bar from `low` to `high`, both from 0 to 1, to go on a track. */
export function span(low, high, tone, title) {
  const [from, to] = [low, high].map((share) => Math.min(Math.max(share || 0, 0), 1));
  return h("i", { class: tone, title, style: `left:${pc(from)};width:${pc(to - from)}` });
}

export const track = (...spans) => h("span.track", spans);
export const meter = (share, tone) => track(share > 0 && span(0, share, tone));

/** Each row has a `label`, a `value` and its `text`, and perhaps a `note` and a `tone`. */
export function bars(rows, most = largest(rows.map((row) => row.value))) {
  const bar = (row) =>
    h(
      "div.bar",
      h("span.name", row.label),
      meter(row.value / most, row.tone),
      h("b", row.text),
      h("span.note", row.note),
    );
  return h("div.bars", rows.map(bar));
}

/** Two shares, one above the other, on one scale. Each has a `label`, a `value` and a `tone`. */
export function pair(...shares) {
  const rows = shares.map((share) => ({ ...share, text: format.percent(share.value) }));
  const label = rows.map((row) => `${row.label} ${row.text}`).join(", ");
  return h("div.pair", { role: "img", "aria-label": label }, bars(rows));
}
