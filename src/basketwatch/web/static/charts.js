// Charts. Positions are percentages, so they fit any width with no measuring and no stretched text.

import { h } from "./dom.js";

const pc = (share) => `${(100 * share).toFixed(2)}%`;
const largest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);

/** An axis from 0 past the largest value, with round ticks. */
export function axis(values, label) {
  const most = largest(values) || 4;
  const unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = unit * [1, 2, 5, 10].find((factor) => most / (unit * factor) <= 5);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, at) => at * step);
  return { ticks, label, place: (value) => value / ticks.at(-1) };
}

function timeAxis(moments, label) {
  const [first, span] = [moments[0], moments.at(-1) - moments[0] || 1];
  const ticks = [0, 1, 2, 3].map((at) => first + (span * at) / 3);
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

/** A line with the area under it. `points` are [x, y] from 0 to 1, and null breaks the line. */
function trace(points) {
  const runs = [[]];
  for (const point of points) {
    if (point) runs.at(-1).push([(100 * point[0]).toFixed(1), (100 - 100 * point[1]).toFixed(1)]);
    else runs.push([]);
  }
  const drawn = runs.filter((run) => run.length);
  const area = (run) => `M${run[0][0]},100L${run.join("L")}V100Z`;
  return h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    h("path.area", { d: drawn.map(area).join("") }),
    h("path.line", { d: drawn.map((run) => `M${run.join("L")}h0`).join("") }),
  );
}

export function lineChart(title, moments, values, timeLabel, valueLabel) {
  const [x, y] = [timeAxis(moments, timeLabel), axis(values, valueLabel)];
  const points = values.map((value, at) =>
    value === null ? null : [x.place(moments[at]), y.place(value)],
  );
  const dot = (point, at) =>
    point &&
    h(
      "circle.point",
      { cx: pc(point[0]), cy: pc(1 - point[1]), r: 5 },
      h("title", `${timeLabel(moments[at])}: ${valueLabel(values[at])}`),
    );
  return h("figure.chart", frame(title, x, y, [trace(points), points.map(dot)]));
}

export function sparkline(values) {
  const [most, last] = [largest(values) || 1, values.length - 1];
  const points = values.map((value, at) => (value === null ? null : [at / last, value / most]));
  return h("span.spark", { "aria-hidden": "true" }, last > 0 && trace(points));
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
export const meter = (share, tone) => track(span(0, share, tone));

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
