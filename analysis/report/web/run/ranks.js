// How ranks differ: their energy, and the heat map of ranks and phases.

const MOST_HEAT_PHASES = 14;
const LEAST_HEAT_SHARE = 0.001; // a smaller phase would be a blank row
const FEWEST_ZOOMED_RANKS = 32;

function mostColumns() {
  if (isNarrow()) return 64;
  return rankRows.length <= 256 ? 256 : 128;
}

// Where ranks are too many for a column each, the charts close in on those that are picked.
function chartedRanks() {
  const chosen = chosenRanks();
  if (rankRows.length <= mostColumns() || chosen.length === 0) return rankRows;
  const [first, last] = [chosen[0].index, lastOf(chosen).index];
  const length = Math.max(last - first + 1, FEWEST_ZOOMED_RANKS);
  const start = clamped(Math.ceil((first + last - length) / 2), 0, rankRows.length - length);
  return rankRows.slice(start, start + length);
}

// A column has a power of two of ranks, so that it seldom straddles nodes.
function rankColumns(rows) {
  let width = 1;
  while (lastOf(rows).last - rows[0].rank >= width * mostColumns()) width *= 2;
  return [...grouped(rows, (row) => Math.floor(row.rank / width)).values()].map((own) => ({
    rows: own,
    first: own[0].rank,
    last: lastOf(own).last,
    count: rankCount(own),
  }));
}

// Of a list with a value for each row of ranks.
function meanIn(column, values) {
  return sum(column.rows, (row) => values[row.index]) / column.count;
}

function columnName({ first, last, rows }) {
  const [node, lastNode] = [rows[0].node, lastOf(rows).node];
  const nodes =
    node && lastNode ? ` on ${node === lastNode ? node : `${node} to ${lastNode}`}` : "";
  return first === last
    ? `Rank ${first}${nodes}`
    : `Ranks ${count(first)} to ${count(last)}${nodes}`;
}

function columnPick({ first, last }) {
  return { rank: `${first}-${last}` };
}

// Both charts of ranks have the same axis, one above the other.
function rankAxis(columns) {
  const [first, last] = [columns[0].first, lastOf(columns).last];
  return {
    x: { label: "Rank", min: first - 0.5, max: last + 0.5, isWhole: true, isTight: true },
    onRange: (from, to) =>
      select({ rank: [from, to].map((rank) => clamped(Math.round(rank), first, last)).join("-") }),
  };
}

function edgesOf(frame, column) {
  return [frame.x(column.first - 0.5), frame.x(column.last + 0.5)];
}

// A stroke under the columns that have picked ranks.
function pickedStrokes(frame, columns) {
  return (
    hasPickedRanks() &&
    columns
      .filter((column) => column.rows.some(isChosen))
      .map((column) => {
        const [from, to] = edgesOf(frame, column);
        return box(from, frame.bottom, to, frame.bottom + 4, {
          class: "chosen",
          fill: "var(--ink)",
        });
      })
  );
}

function rankBar(frame, column) {
  const [from, to] = edgesOf(frame, column);
  const [middle, half] = [(from + to) / 2, Math.min(0.42 * (to - from), 40)];
  const [low, high] = [Math.max(column.mean - column.error, 0), column.mean + column.error].map(
    frame.y,
  );
  return [
    box(middle - half, frame.bottom, middle + half, frame.y(column.mean), {
      fill: colour(0),
      opacity: !column.rows.some(isChosen) && 0.3,
    }),
    column.error > 0 &&
      (half > 5 ? whisker(middle, low, middle, high) : line(middle, low, middle, high, "whisker")),
  ];
}

function rankRanges(frame, columns) {
  const steps = columns.map((column) => ({
    ...column,
    from: column.first - 0.5,
    to: column.last + 0.5,
  }));
  return [
    band(
      frame,
      steps,
      (step) => step.lowest,
      (step) => step.highest,
      colour(0),
      0.25,
    ),
    stairLine(frame, steps, (step) => step.mean),
  ];
}

// `figures` has the joules of each row of ranks, and may have their errors.
function rankChart(title, plainColumns, figures, left) {
  const perRank = (row) => figures.joules[row.index] / row.count;
  const columns = plainColumns.map((column) => ({
    ...column,
    mean: meanIn(column, figures.joules),
    error: figures.joules_error ? meanIn(column, figures.joules_error) : 0,
    lowest: smallest(column.rows, perRank),
    highest: largest(column.rows, perRank),
  }));
  const isPooled = columns.some((column) => column.count > 1);
  const max =
    1.05 * largest(columns, (column) => (isPooled ? column.highest : column.mean + column.error));
  const frame = plot({
    title,
    ...rankAxis(columns),
    y: { label: "Energy", unit: "J", max, isTight: true },
    height: 200,
    left,
  });
  const target = (column) => {
    const [from, to] = edgesOf(frame, column);
    const lines = () => [
      columnName(column),
      column.count > 1
        ? `Mean ${si(column.mean, "J")}, from ${si(column.lowest, "J")} to ${si(column.highest, "J")}`
        : withError(column.mean, column.error || null, "J"),
    ];
    return tooltip(
      box(from, frame.top, to, frame.bottom, { class: "target" }),
      lines,
      columnPick(column),
    );
  };
  frame.add(
    isPooled ? rankRanges(frame, columns) : columns.map((column) => rankBar(frame, column)),
    pickedStrokes(frame, columns),
    columns.map(target),
  );
  return frame.node;
}

// The heat map.

// The largest phases and the rest together, each as {name, key, joules, seconds} by row of ranks.
const heatRows = once(() => {
  const { all, items, has_rest: hasRest } = data.by_rank.phase;
  const isNotable = (_, index) =>
    index < MOST_HEAT_PHASES &&
    data.phases[index].joules >= LEAST_HEAT_SHARE * data.job.rank_joules;
  const shown =
    items.length <= MOST_HEAT_PHASES + 1 && items.filter(isNotable).length >= items.length - 1
      ? items
      : items.filter(isNotable);
  const rows = shown.map((item, index) => ({
    ...figuresOf(item),
    name: data.phases[index].name,
    key: data.phases[index].key,
  }));
  const rest = (figure) =>
    figuresOf(all)[figure].map((value, at) =>
      Math.max(value - sum(rows, (row) => row[figure][at]), 0),
    );
  return hasRest || shown.length < items.length
    ? [...rows, { name: "(all others)", joules: rest("joules"), seconds: rest("seconds") }]
    : rows;
});

// value(column, row) gives a cell. With isSigned, zero is the middle of the colours.
function heatMap({ columns, rows }, title, value, text, isSigned = false) {
  const pitch = Math.max(22, 66 / rows.length);
  const frame = rowChart({
    title,
    ...rankAxis(columns),
    names: rows.map((row) => row.name),
    pitch,
    topMargin: COLOUR_BAR_ROOM,
    perRow: columns.length,
  });
  const values = rows.map((row) => columns.map((column) => value(column, row)));
  const high = largest(values.flat(), Math.abs) || 1e-9;
  const [shade, low] = isSigned ? [diverging, -high] : [rising, 0];
  const cell = (column, row, y, own) => {
    const [from, to] = edgesOf(frame, column);
    const { paint, ink } = shade((own - low) / (high - low));
    const lines = () => [
      row.name,
      columnName(column),
      `${si(meanIn(column, row.joules), "J")} in ${duration(meanIn(column, row.seconds))}${column.count > 1 ? " per rank" : ""}`,
      isSigned && `${text(own)} against the mean rank`,
    ];
    return [
      tooltip(
        box(from, y - pitch / 2, to - (to - from > 20 ? 1 : 0), y + pitch / 2 - 1, {
          class: "cell",
          ...paint,
        }),
        lines,
        { ...columnPick(column), ...(row.key && { phase: row.key }) },
      ),
      to - from > 64 &&
        label((from + to) / 2, y, text(own), "middle", { class: "inset", style: `fill: ${ink}` }),
    ];
  };
  rows.forEach((row, index) => {
    const y = frame.rowY(index);
    const whole = (kind) =>
      box(frame.left, y - pitch / 2, frame.right, y + pitch / 2 - 1, { class: kind });
    frame.add(
      isSigned && whole("ground"),
      columns.map((column, at) => cell(column, row, y, values[index][at])),
      picked("phase").has(row.key) && whole("outline"),
    );
  });
  frame.add(pickedStrokes(frame, columns));
  addColourBar(frame, { shade, low, high, text });
  return frame.node;
}

const meanRank = once(
  () => new Map(heatRows().map((row) => [row, sum(row.joules) / data.ranks.total])),
);

function heatViews(heat) {
  const joules = (column, row) => meanIn(column, row.joules);
  const energy = {
    Energy: () => heatMap(heat, "Energy by rank and phase", joules, (value) => si(value, "J")),
  };
  const excess = {
    "Energy above the mean rank": () =>
      heatMap(
        heat,
        "Energy above the mean rank",
        (column, row) => joules(column, row) - meanRank().get(row),
        (value) => signed(si(value, "J")),
        true,
      ),
  };
  // Among many ranks, what differs says more than the rows' own sizes.
  return {
    ...(rankRows.length > 8 ? { ...excess, ...energy } : { ...energy, ...excess }),
    Time: () =>
      heatMap(
        heat,
        "Time by rank and phase",
        (column, row) => meanIn(column, row.seconds),
        duration,
      ),
  };
}

// The table.

// A list as the recorder gave it may have ranges of one, such as 54-54.
function cpuList(text) {
  return text?.replace(/\b(\d+)-\1\b/g, "$1");
}

const ranksByEnergy = once(() => byEnergy(rankRows));

// A few are easier to find by number.
function orderedRanks(part) {
  if (rankRows.length <= 8) return rankRows;
  const joules = part?.figures.joules;
  return part ? [...rankRows].sort((a, b) => joules[b.index] - joules[a.index]) : ranksByEnergy();
}

function rankTable(part) {
  const isListed = (row) =>
    (row.count === 1 || picked("rank").has(row.key)) &&
    (!selection.has("node") || picked("node").has(row.node));
  const has = (key) => rankRows.some((rank) => rank[key] !== null);
  const after = (rank) => [
    rank.count > 1 && badge("together"),
    !rank.complete && badge("unfinished", true),
  ];
  const own = (figure) => (rank) => part.figures[figure]?.[rank.index];
  return table(
    [
      rankColumn("Rank", (rank) => rank.key, {
        value: (rank) => rank.rank,
        show: (_, rank) => rank.key,
        after,
      }),
      pickColumn("Node", "node", (rank) => rank.node),
      textColumn("CPUs", (rank) => cpuList(rank.binding)),
      !part && has("iterations") && numberColumn("Iterations", (rank) => rank.iterations),
      ...(part
        ? [
            energyColumn(`In ${part.name}`, own("joules")),
            part.figures.joules_error && errorColumn(own("joules_error")),
            part.figures.seconds && numberColumn("Time in it", own("seconds"), duration),
          ]
        : []),
      numberColumn("Time", (rank) => rank.seconds, duration),
      numberColumn("At work", (rank) => rank.work_seconds, duration),
      !part && has("cpu_seconds") && numberColumn("CPU time", (rank) => rank.cpu_seconds, duration),
      energyColumn("Energy", (rank) => rank.joules),
      errorColumn((rank) => rank.joules_error),
      has("mpi_joules") && shareColumn("In MPI", (rank) => rank.mpi_joules / rank.joules, 1),
    ],
    orderedRanks(part).filter(isListed),
    { limit: 8 },
  );
}

function extremesNote(shown, total, figure) {
  return (
    shown < total &&
    note(
      `Of ${count(total)}, the table has the ${count(shown)} with the most and the least ${figure}.`,
    )
  );
}

function rankCharts(part) {
  const heat = { columns: rankColumns(chartedRanks()), rows: heatRows() };
  const pooled = largest(heat.columns, (column) => column.count);
  const figures = part?.figures ?? {
    joules: rankRows.map((row) => row.joules),
    joules_error: rankRows.map((row) => row.joules_error),
  };
  const left = isNarrow() ? undefined : roomForNames(heat.rows.map((row) => row.name));
  return [
    lead(
      part && `Their energy in ${part.name}. `,
      pooled > 1 &&
        `In runs of ${count(pooled)} ranks. The line is their mean, and the band their range. `,
      !medium.isPrint && "Click or drag to pick some.",
    ),
    rankChart(
      part ? `Energy in ${part.name} by rank` : "Energy by rank",
      heat.columns,
      figures,
      left,
    ),
    heat.rows.length > 0 && [el("h3", null, "Ranks and phases"), choice(heatViews(heat))],
  ];
}

function drawRanks() {
  const part = pickedPart();
  const known = part?.figures ? part : null;
  return [
    missingPartNote(part),
    rankRows.length > 1 && rankCharts(known),
    rankTable(known),
    extremesNote(rankRows.filter((row) => row.count === 1).length, data.ranks.total, "energy"),
  ];
}

section({
  id: "ranks",
  title: "Ranks",
  order: 50,
  when: rankRows.length > 0,
  follows: ["rank", "node", ...PART_KINDS],
  evidence: Object.fromEntries(
    ["imbalance", "binding"].map((kind) => [
      kind,
      (finding) => ({ rank: ranksOfFinding(finding) }),
    ]),
  ),
  draw: drawRanks,
});
