// How ranks differ: their energy, and the heat map of ranks and phases.

// It rises steadily in lightness, so it needs no sense of hue.
const VIRIDIS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const MOST_LABELLED_COLUMNS = 12;

// Each gives a cell's paint and that of its text, at a share from 0 to 1 of the way up its scale.

function rising(share) {
  const place = Math.min(Math.max(share || 0, 0), 1) * (VIRIDIS.length - 1);
  const step = Math.min(Math.floor(place), VIRIDIS.length - 2);
  const mixed = VIRIDIS[step].map((low, i) => Math.round(low + (VIRIDIS[step + 1][i] - low) * (place - step)));
  return { paint: { fill: `rgb(${mixed.join(" ")})` }, ink: share > 0.55 ? "#000" : "#fff" };
}

// The middle is clear, so it suits either theme.
function diverging(share) {
  const paint = { fill: colour(share > 0.5 ? 5 : 0), "fill-opacity": Math.abs(2 * share - 1) || 0 };
  return { paint, ink: "var(--ink)" };
}

function columnName({ first, last, node, last_node: lastNode }) {
  const nodes = node === lastNode ? node : `${node} to ${lastNode}`;
  return first === last ? `Rank ${first} on ${nodes}` : `Ranks ${count(first)} to ${count(last)} on ${nodes}`;
}

// Both charts of ranks have the same axis, one above the other.
function rankFrame(title, more) {
  const { columns, phases } = data.heat;
  const frame = plot({
    title,
    x: { label: "Rank", min: columns[0].first - 0.5, max: lastOf(columns).last + 0.5, isWhole: true, isTight: true },
    left: Math.max(roomForNames(phases), 64),
    rightMargin: 110,
    ...more,
  });
  return { ...frame, edges: (column) => [frame.x(column.first - 0.5), frame.x(column.last + 0.5)] };
}

function rankBar(frame, column) {
  const [from, to] = frame.edges(column);
  const [middle, half] = [(from + to) / 2, Math.min(0.42 * (to - from), 40)];
  const [low, high] = [Math.max(column.mean - column.error, 0), column.mean + column.error].map(frame.y);
  return [
    box(middle - half, frame.bottom, middle + half, frame.y(column.mean), { fill: colour(0) }),
    half > 5 ? whisker(middle, low, middle, high) : line(middle, low, middle, high, "whisker"),
  ];
}

function rankRanges(frame, columns) {
  const steps = columns.map((column) => ({ ...column, from: column.first - 0.5, to: column.last + 0.5 }));
  return [
    band(frame, steps, (step) => step.lowest, (step) => step.highest, colour(0), 0.25),
    stairLine(frame, steps, (step) => step.mean),
  ];
}

function rankChart() {
  const { columns } = data.heat;
  const isPooled = columns[0].count > 1;
  const max = largest(columns, (column) => (isPooled ? column.highest : column.mean + column.error));
  const y = { label: "Energy", unit: "J", max: 1.05 * max, isTight: true };
  const frame = rankFrame("Energy by rank", { y, height: 200 });
  frame.add(isPooled ? rankRanges(frame, columns) : columns.map((column) => rankBar(frame, column)));
  for (const column of columns) {
    const [from, to] = frame.edges(column);
    const lines = () => [columnName(column), isPooled
      ? `Mean ${si(column.mean, "J")}, from ${si(column.lowest, "J")} to ${si(column.highest, "J")}`
      : withError(column.mean, column.error, "J")];
    frame.add(tooltip(box(from, frame.top, to, frame.bottom, { class: "target" }), lines));
  }
  return frame.node;
}

function addColourBar(frame, { shade, low, high, text }) {
  const [x, slices] = [frame.right + 16, 40];
  const y = (share) => frame.bottom - share * (frame.bottom - frame.top);
  frame.add(box(x, frame.top, x + 12, frame.bottom, { class: "ground" }));
  for (let i = 0; i < slices; i++)
    frame.add(box(x, y(i / slices), x + 12, y((i + 1) / slices), { class: "swath", ...shade((i + 0.5) / slices).paint }));
  for (const share of [0, 0.5, 1])
    frame.add(label(x + 18, y(share), text(low + share * (high - low)), "start", { class: "tick" }));
}

// value(column, row) gives a cell. With isSigned, zero is the middle of the colours.
function heatMap(value, text, isSigned = false) {
  const { columns, phases } = data.heat;
  const pitch = Math.max(22, 66 / phases.length);
  const frame = rankFrame("Ranks and phases", { height: phases.length * pitch + 54 });
  const high = largest(columns, (column) => largest(phases.map((_, row) => Math.abs(value(column, row))))) || 1e-9;
  const [shade, low] = isSigned ? [diverging, -high] : [rising, 0];
  const cell = (column, row, top) => {
    const [from, to] = frame.edges(column);
    const { paint, ink } = shade((value(column, row) - low) / (high - low));
    const lines = () => [
      phases[row],
      columnName(column),
      `${si(column.joules[row], "J")} in ${duration(column.seconds[row])}${column.count > 1 ? " per rank" : ""}`,
      isSigned && `${text(value(column, row))} against the mean rank`,
    ];
    return [
      tooltip(box(from, top, to - (to - from > 20 ? 1 : 0), top + pitch - 1, { class: "cell", ...paint }), lines),
      columns.length <= MOST_LABELLED_COLUMNS &&
        label((from + to) / 2, top + pitch / 2, text(value(column, row)), "middle", { class: "inset", style: `fill: ${ink}` }),
    ];
  };
  phases.forEach((name, row) => {
    const top = frame.top + row * pitch;
    frame.add(rowName(frame, top + pitch / 2, name),
      isSigned && box(frame.left, top, frame.right, top + pitch - 1, { class: "ground" }),
      columns.map((column) => cell(column, row, top)));
  });
  addColourBar(frame, { shade, low, high, text });
  return frame.node;
}

function heatViews() {
  const { columns, phases } = data.heat;
  const ranks = sum(columns, (column) => column.count);
  const means = phases.map((_, row) => sum(columns, (column) => column.joules[row] * column.count) / ranks);
  const signed = (joules) => (joules > 0 ? "+" : "") + si(joules, "J");
  const energy = { "Energy": () => heatMap((column, row) => column.joules[row], (joules) => si(joules, "J")) };
  const excess = {
    "Energy above the mean rank": () => heatMap((column, row) => column.joules[row] - means[row], signed, true),
  };
  // Among many ranks, what differs says more than the rows' own sizes.
  return {
    ...(ranks > 8 ? { ...excess, ...energy } : { ...energy, ...excess }),
    "Time": () => heatMap((column, row) => column.seconds[row], duration),
  };
}

function rankTable() {
  const { rows } = data.ranks;
  const has = (key) => rows.some((rank) => rank[key] !== null);
  const unfinished = (rank) => !rank.complete && badge("unfinished", true);
  return [
    table([
      { title: "Rank", value: (rank) => rank.rank, show: (number, rank) => [`${number}`, unfinished(rank)] },
      textColumn("Node", (rank) => rank.node),
      textColumn("CPUs", (rank) => rank.binding, { show: (list) => shortened(list, 20) }),
      has("iterations") && numberColumn("Iterations", (rank) => rank.iterations),
      numberColumn("Time", (rank) => rank.seconds, duration),
      numberColumn("At work", (rank) => rank.work_seconds, duration),
      has("cpu_seconds") && numberColumn("CPU time", (rank) => rank.cpu_seconds, duration),
      siColumn("Energy", (rank) => rank.joules, "J"),
      siColumn("± 95%", (rank) => rank.joules_error, "J"),
      has("mpi_joules") && shareColumn("In MPI", (rank) => rank.mpi_joules / rank.joules, 1),
    ], rows.length > 8 ? [...rows].sort((a, b) => b.joules - a.joules) : rows, { limit: 8 }),
    extremesNote(data.ranks, "energy"),
  ];
}

function extremesNote({ rows, total }, figure) {
  return rows.length < total &&
    note(`Of ${count(total)}, the table has the ${count(rows.length)} with the most and the least ${figure}.`);
}

function ranksSection() {
  const { columns, phases } = data.heat;
  if (columns.length === 0) return;
  const hasCharts = columns.length > 1 && phases.length > 0;
  const lead = columns[0].count > 1
    ? `In runs of ${count(columns[0].count)} ranks. The line is their mean, and the band their range.`
    : "Whiskers are 95% intervals.";
  section("ranks", "Ranks", hasCharts && lead,
    hasCharts && [rankChart(), el("h3", null, "Ranks and phases"), choice(heatViews())], rankTable());
}
