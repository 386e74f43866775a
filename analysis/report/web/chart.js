// Charts in SVG: a frame with axes, and the marks that several pages draw in it.

const LINE_HEIGHT = 18;
const ruler = el("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;

function textWidth(text) {
  return ruler.measureText(text).width;
}

// Shortened to that many pixels.
function fitted(text, width) {
  let length = Math.ceil((text.length * width) / textWidth(text));
  while (length > 2 && textWidth(shortened(text, length)) > width) length--;
  return textWidth(text) > width ? shortened(text, Math.max(length, 2)) : text;
}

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

// Its ticks are powers of ten, and each has its own prefix.
function logScale(axis, from, to) {
  const ends = [axis.min, Math.max(axis.max, 1.01 * axis.min)].map(Math.log10);
  const [min, max] = axis.isTight ? ends : [Math.floor(ends[0]), Math.ceil(ends[1])];
  const linear = scale({ min, max, isWhole: true, isTight: true }, from, to);
  const text = (value) => {
    const { prefix, divisor } =
      value < 1000 && value >= 0.001 ? { prefix: "", divisor: 1 } : prefixFor(value);
    return `${Number((value / divisor).toPrecision(3))}${prefix}`;
  };
  return Object.assign((value) => linear(Math.log10(value)), {
    ticks: linear.ticks.map(({ value }) => ({
      value: 10 ** value,
      text: (axis.tickText || text)(10 ** value),
    })),
    title: axis.unit ? `${axis.label} (${axis.unit})` : axis.label,
    valueAt: (position) => 10 ** linear.valueAt(position),
  });
}

// An axis is {label, unit, min = 0, max, isWhole, isTight, isLog, tickText(value)}. Unless it is
// tight, it grows to round numbers. The result maps a value to a position, and has ticks and a title.
function scale(axis, from, to) {
  if (axis.isLog) return logScale(axis, from, to);
  let min = Number.isFinite(axis.min) ? axis.min : 0;
  let max = Number.isFinite(axis.max) && axis.max > min ? axis.max : min + (Math.abs(min) || 1);
  const { divisor, name } = axisUnit(axis.unit, Math.max(Math.abs(min), Math.abs(max)));
  const wanted = Math.max(Math.abs(to - from) / (to > from ? (isNarrow() ? 56 : 80) : 26), 2);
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

// Short numbers make a chart quicker to draw, and its file smaller.
function rounded(pixels) {
  return Math.round(100 * pixels) / 100;
}

function line(x1, y1, x2, y2, kind) {
  return svg("line", { x1, y1, x2, y2, class: kind });
}

function label(x, y, text, anchor = "start", more = {}) {
  return svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, ...more }, text);
}

function box(x1, y1, x2, y2, more = {}) {
  const [x, y] = [rounded(Math.min(x1, x2)), rounded(Math.min(y1, y2))];
  const [width, height] = [rounded(Math.max(x1, x2) - x), rounded(Math.max(y1, y2) - y)];
  return svg("rect", { x, y, width, height, ...more });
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
  const transform = `translate(${Math.max(left - 54, 8)} ${(top + bottom) / 2}) rotate(-90)`;
  return [y.ticks.map(tick), label(0, 0, y.title, "middle", { transform, class: "title" })];
}

// From [text, colour]. Returns its marks, and the height that they take.
function legendMarks(entries) {
  let [x, y] = [0, LINE_HEIGHT / 2];
  const nodes = entries.filter(isShown).map(([whole, fill]) => {
    const text = fitted(whole, pageWidth() - 16);
    if (x > 0 && x + 16 + textWidth(text) > pageWidth()) [x, y] = [0, y + LINE_HEIGHT];
    const entry = svg(
      "g",
      { class: "key" },
      box(x, y - 5, x + 10, y + 5, { fill, rx: 2 }),
      label(x + 16, y, text),
    );
    x += 36 + textWidth(text);
    return entry;
  });
  return { nodes, height: nodes.length > 0 ? y + LINE_HEIGHT / 2 : 0 };
}

// A chart without axes, as wide as the page and `height` high below its legend. Returns {node,
// chart, top, add(...marks)}. It takes no keys before listenForKeys.
function drawing(title, height, keys) {
  const key = legendMarks(keys);
  const size = { width: pageWidth(), height: height + key.height };
  const chart = svg(
    "svg",
    {
      class: "chart",
      ...size,
      viewBox: `0 0 ${size.width} ${size.height}`,
      role: "group",
      "aria-label": title,
    },
    key.nodes,
  );
  const node = el("figure", null, chart, el("div", { class: "tools" }, chartButtons(chart, title)));
  return { node, chart, top: key.height, add: (...nodes) => filled(chart, null, nodes) };
}

// The same, for marks that the caller lays out.
function sketch({ title, height, legend: keys = [] }) {
  const frame = drawing(title, height, keys);
  listenForKeys(frame.chart, remembered(`chart ${title}`, { index: 0 }), 1, null);
  return frame;
}

// A frame with an x axis and, if given, a y axis. Returns {node, x, y, left, right, top, bottom,
// add(...marks), pointer(event)}; the last gives the pointer's place in the chart's coordinates.
// Marks in a matrix come perRow to a row. onRange(from, to) gets a dragged stretch of the x axis.
function plot({
  title,
  x,
  y = null,
  height = 280,
  left = isNarrow() ? 56 : 64,
  rightMargin = 20,
  topMargin = 10,
  legend: keys = [],
  perRow = 1,
  onRange = null,
}) {
  const { chart, top, ...holder } = drawing(title, height, keys);
  const edges = {
    left,
    right: pageWidth() - rightMargin,
    top: top + topMargin,
    bottom: top + height - 44,
  };
  const frame = {
    ...holder,
    ...edges,
    x: scale(x, left, edges.right),
    y: y && scale(y, edges.bottom, edges.top),
    pointer: (event) =>
      new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse()),
  };
  frame.add(y && verticalAxis(frame), horizontalAxis(frame));
  const brush = onRange && createBrush(frame, chart, onRange);
  if (brush) listenForDrags(frame, chart, brush);
  listenForKeys(chart, remembered(`chart ${title}`, { index: 0 }), perRow, brush);
  return frame;
}

// An error bar between two points, level or upright, with a cap at each end.
function whisker(x1, y1, x2, y2) {
  const cap = (x, y) => (y1 === y2 ? `M${x} ${y - 3.5}v7` : `M${x - 3.5} ${y}h7`);
  return svg("path", {
    class: "whisker",
    d: `M${x1} ${y1}L${x2} ${y2}${cap(x1, y1)}${cap(x2, y2)}`,
  });
}

// The corners of steps, from {from, to}, at the heights that value(step) gives.
function stairs(frame, steps, value) {
  return steps.flatMap((step) => {
    const y = rounded(frame.y(value(step) || 0));
    return [step.from, step.to].map((x) => `${rounded(frame.x(x))},${y}`);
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

// The rightMargin of a plot that has a level.
function roomForLevel() {
  return isNarrow() ? 20 : 104;
}

// A dashed level, with its name beside the frame if there is room.
function addLevel(frame, value, text) {
  const y = frame.y(value || 0);
  const hasRoom = frame.right + 6 + textWidth(text) <= pageWidth();
  frame.add(
    line(frame.left, y, frame.right, y, "guide"),
    hasRoom ? label(frame.right + 6, y, text) : label(frame.right - 4, y - 9, text, "end"),
  );
}

// For a table, from [text, colour]. A chart has its legend inside it.
function legend(entries) {
  const entry = ([text, fill]) =>
    el("span", null, el("span", { class: "swatch", style: `background: ${fill}` }), text);
  return el("div", { class: "legend" }, entries.filter(isShown).map(entry));
}

// Charts with a name on each row.

function roomForNames(names) {
  return 12 + clamped(largest(names, textWidth), 52, Math.min(0.4 * pageWidth(), 340));
}

// A plot whose rows have `names`, and `figures` in a column at the right. On a narrow screen both
// are above their row. The frame also has rowY(index), the row's middle, and target(index).
function rowChart({ names, figures = [], pitch = 24, topMargin = 10, ...more }) {
  const above = isNarrow() ? 18 : 0;
  const margins = isNarrow()
    ? { left: 14, rightMargin: 14 }
    : { left: roomForNames(names), rightMargin: 20 + Math.max(largest(figures, textWidth), 0) };
  const height = topMargin + names.length * (pitch + above) + 46;
  const frame = plot({ title: more.title, x: more.x, height, topMargin, ...margins, ...more });
  const rowTop = (index) => frame.top + index * (pitch + above);
  const rowY = (index) => rowTop(index) + above + pitch / 2;
  names.forEach((name, index) => {
    const [y, figure] = [above ? rowTop(index) + 10 : rowY(index), figures[index] ?? ""];
    frame.add(
      above
        ? label(frame.left, y, fitted(name, frame.right - frame.left - textWidth(figure) - 10))
        : label(frame.left - 8, y, fitted(name, frame.left - 10), "end"),
      figure !== "" &&
        label(above ? frame.right : pageWidth() - 2, y, figure, "end", { class: "figure" }),
    );
  });
  const target = (index) =>
    box(0, rowTop(index), pageWidth(), rowTop(index + 1), { class: "target" });
  return { ...frame, rowY, target };
}

// Whether other things of its kinds are picked, and this {kind: values} is not.
function isPassedOver(picks) {
  return Object.entries(picks ?? {}).some(
    ([kind, values]) => picked(kind).size > 0 && !isPicked(kind, values),
  );
}

function barPieces(frame, y, bar) {
  const opacity = isPassedOver(bar.pick) && 0.3;
  let end = 0;
  return (bar.pieces ?? [bar]).map(({ value, fill }) => {
    end += value;
    return box(frame.x(end - value), y - 8, frame.x(end), y + 8, { class: "bar", fill, opacity });
  });
}

// Level bars, from {name, value, error, fill, details, pick}. The axis is {label, unit, isSigned};
// unless it is signed or a value is negative, whiskers stop at 0. Details are further lines of the
// tooltip. A bar may have pieces, each {value, fill}, in place of one fill.
function barChart(title, axis, bars, keys = []) {
  const isSigned = axis.isSigned || bars.some((bar) => bar.value < 0);
  const low = (bar) => Math.max(bar.value - (bar.error || 0), isSigned ? -Infinity : 0);
  const high = (bar) => bar.value + (bar.error || 0);
  const figure = (bar) => (isSigned ? signed : String)(withError(bar.value, bar.error, axis.unit));
  const frame = rowChart({
    title,
    x: { ...axis, min: Math.min(smallest(bars, low), 0), max: Math.max(largest(bars, high), 0) },
    names: bars.map((bar) => bar.name),
    figures: bars.map(figure),
    legend: keys,
  });
  bars.forEach((bar, index) => {
    const y = frame.rowY(index);
    frame.add(
      barPieces(frame, y, bar),
      bar.error > 0 && whisker(frame.x(low(bar)), y, frame.x(high(bar)), y),
      tooltip(frame.target(index), () => [bar.name, figure(bar), ...(bar.details || [])], bar.pick),
    );
  });
  if (isSigned) frame.add(line(frame.x(0), frame.top, frame.x(0), frame.bottom, "axis"));
  return frame.node;
}
