// Charts in SVG: a frame with axes, and the marks that several pages draw in it.

const CHART_WIDTH = 1080;

// What an axis divides its values by, and the unit that results.
function axisUnit(unit, most) {
  if (!unit) return { divisor: 1, name: "" };
  if (unit === "s" && most >= 7200) return { divisor: 3600, name: "h" };
  if (unit === "%" || (unit === "s" && most >= 1)) return { divisor: 1, name: unit };
  const { prefix, divisor } = prefixFor(most / 2);
  return { divisor, name: prefix + unit };
}

// 1, 2 or 5 times a power of ten.
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
}

// An axis is {label, unit, min = 0, max, isWhole, isTight, tickText(value)}. Unless it is tight,
// it grows to round numbers. The result maps a value to a position, and has ticks and a title.
function scale(axis, from, to) {
  let min = Number.isFinite(axis.min) ? axis.min : 0;
  let max = Number.isFinite(axis.max) && axis.max > min ? axis.max : min + (Math.abs(min) || 1);
  const { divisor, name } = axisUnit(axis.unit, Math.max(Math.abs(min), Math.abs(max)));
  const wanted = Math.max(Math.abs(to - from) / (to > from ? 80 : 26), 2);
  const step = Math.max(roundStep((max - min) / divisor / wanted), axis.isWhole ? 1 : 0) * divisor;
  if (!axis.isTight) [min, max] = [Math.floor(min / step) * step, Math.ceil(max / step) * step];
  const first = Math.ceil(min / step - 1e-9);
  const text = (value) =>
    (value / divisor + 0).toLocaleString("en-US", { maximumSignificantDigits: 10 });
  const ticks = Array.from({ length: Math.floor(max / step + 1e-9) - first + 1 }, (_, i) => {
    const value = (first + i) * step;
    return { value, text: (axis.tickText || text)(value) };
  });
  return Object.assign((value) => from + ((value - min) / (max - min)) * (to - from), {
    ticks,
    title: name ? `${axis.label} (${name})` : axis.label,
    valueAt: (position) => min + ((position - from) / (to - from)) * (max - min),
  });
}

function line(x1, y1, x2, y2, kind) {
  return svg("line", { x1, y1, x2, y2, class: kind });
}

function label(x, y, text, anchor = "start", more = {}) {
  return svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, ...more }, text);
}

function box(x1, y1, x2, y2, more = {}) {
  const [width, height] = [Math.abs(x2 - x1), Math.abs(y2 - y1)];
  return svg("rect", { x: Math.min(x1, x2), y: Math.min(y1, y2), width, height, ...more });
}

function horizontalAxis({ x, left, right, top, bottom }) {
  const tick = ({ value, text }) => [
    line(x(value), top, x(value), bottom, "grid"),
    line(x(value), bottom, x(value), bottom + 4, "axis"),
    label(x(value), bottom + 14, text, "middle", { class: "tick" }),
  ];
  const title = label((left + right) / 2, bottom + 33, x.title, "middle", { class: "title" });
  return [x.ticks.map(tick), line(left, bottom, right, bottom, "axis"), title];
}

function verticalAxis({ y, left, right, top, bottom }) {
  const tick = ({ value, text }) => [
    line(left, y(value), right, y(value), "grid"),
    label(left - 8, y(value), text, "end", { class: "tick" }),
  ];
  const transform = `translate(${left - 54} ${(top + bottom) / 2}) rotate(-90)`;
  return [y.ticks.map(tick), label(0, 0, y.title, "middle", { transform, class: "title" })];
}

// A frame with an x axis and, if given, a y axis. Returns {node, x, y, left, right, top, bottom,
// add(...marks), pointer(event)}; the last gives the pointer's place in the chart's coordinates.
function plot({ title, x, y = null, height = 280, left = 64, rightMargin = 20 }) {
  const edges = { left, right: CHART_WIDTH - rightMargin, top: 10, bottom: height - 44 };
  const frame = {
    ...edges,
    x: scale(x, left, edges.right),
    y: y && scale(y, edges.bottom, edges.top),
  };
  const viewBox = `0 0 ${CHART_WIDTH} ${height}`;
  const chart = svg("svg", { class: "chart", viewBox, role: "img", "aria-label": title },
    y && verticalAxis(frame), horizontalAxis(frame));
  return {
    ...frame,
    node: el("div", { class: "scroll" }, chart),
    add: (...marks) => filled(chart, null, marks),
    pointer: (event) =>
      new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse()),
  };
}

// An error bar between two points, level or upright, with a cap at each end.
function whisker(x1, y1, x2, y2) {
  const cap = (x, y) => (y1 === y2 ? `M${x} ${y - 3.5}v7` : `M${x - 3.5} ${y}h7`);
  return svg("path", { class: "whisker", d: `M${x1} ${y1}L${x2} ${y2}${cap(x1, y1)}${cap(x2, y2)}` });
}

// The corners of steps, from {from, to}, at the heights that value(step) gives.
function stairs(frame, steps, value) {
  return steps.flatMap((step) => {
    const y = frame.y(value(step) || 0);
    return [`${frame.x(step.from)},${y}`, `${frame.x(step.to)},${y}`];
  });
}

// The area between two such heights.
function band(frame, steps, low, high, fill, opacity) {
  const points = [...stairs(frame, steps, high), ...stairs(frame, steps, low).reverse()].join(" ");
  return svg("polygon", { points, fill, "fill-opacity": opacity });
}

function stairLine(frame, steps, value) {
  return svg("polyline", { class: "series", points: stairs(frame, steps, value).join(" ") });
}

function swatch(fill) {
  return el("span", { class: "swatch", style: `background: ${fill}` });
}

// From [text, colour].
function legend(entries) {
  const entry = ([text, fill]) => el("span", null, swatch(fill), text);
  return el("div", { class: "legend" }, entries.filter(isShown).map(entry));
}

// The room that names need to the left of a chart, and the name as it fits there.
const LONGEST_ROW_NAME = 40;

function roomForNames(names) {
  return 20 + 7.2 * Math.min(Math.max(largest(names, (name) => name.length), 6), LONGEST_ROW_NAME);
}

function rowName(frame, y, name) {
  return label(frame.left - 8, y, shortened(name, LONGEST_ROW_NAME), "end");
}

function barPieces(frame, y, bar) {
  let end = 0;
  return (bar.pieces ?? [bar]).map(({ value, fill }) =>
    box(frame.x(end), y - 8, frame.x((end += value)), y + 8, { fill }));
}

// Level bars, from {name, value, error, fill, details}. Values may be negative. The axis is
// {label, unit}, and details are further lines of the tooltip. A bar may have pieces, each
// {value, fill}, in place of one fill.
function barChart(title, axis, bars) {
  const pitch = 24;
  const hasNegative = bars.some((bar) => bar.value < 0);
  const low = (bar) => Math.max(bar.value - (bar.error || 0), hasNegative ? -Infinity : 0);
  const high = (bar) => bar.value + (bar.error || 0);
  const frame = plot({
    title,
    x: { ...axis, min: Math.min(smallest(bars, low), 0), max: Math.max(largest(bars, high), 0) },
    height: bars.length * pitch + 58,
    left: roomForNames(bars.map((bar) => bar.name)),
    rightMargin: 76,
  });
  bars.forEach((bar, index) => {
    const y = frame.top + (index + 0.5) * pitch;
    const lines = () => [bar.name, withError(bar.value, bar.error, axis.unit), ...(bar.details || [])];
    frame.add(
      rowName(frame, y, bar.name),
      barPieces(frame, y, bar),
      bar.error > 0 && whisker(frame.x(low(bar)), y, frame.x(high(bar)), y),
      label(frame.x(Math.max(high(bar), 0)) + 7, y, si(bar.value, axis.unit), "start", { class: "tick" }),
      tooltip(box(0, y - pitch / 2, CHART_WIDTH, y + pitch / 2, { class: "target" }), lines),
    );
  });
  return frame.node;
}
