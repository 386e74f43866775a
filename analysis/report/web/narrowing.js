// What can be picked in the page of a run, and the figures of what is picked.

// Ranks. In a very large job a row may stand for a run of them, from `rank` to `last`.

const rankRows = unpackedRows(data.ranks.rows);
for (const [index, row] of rankRows.entries())
  Object.assign(row, { index, last: row.rank + row.span });

function rankRowsIn(first, last) {
  let [low, high] = [0, rankRows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rankRows[middle].last < first) low = middle + 1;
    else high = middle;
  }
  while (rankRows[high]?.rank <= last) high++;
  return rankRows.slice(low, high);
}

function rankList(rows, separator = ",") {
  return rangeList(
    rows.map((row) => [row.rank, row.last]).sort((a, b) => a[0] - b[0]),
    separator,
  );
}

function rankCount(rows) {
  return sum(rows, (row) => row.count);
}

function rankRowsOf(keys) {
  const { byKey } = kinds.get("rank");
  return keys.map((key) => byKey.get(key));
}

defineKind("rank", {
  rows: rankRows,
  name: (row) => (row.span > 0 ? `${row.rank}-${row.last}` : `${row.rank}`),
  keysOf: (texts) =>
    texts
      .flatMap(rangesOf)
      .flatMap(([first, last]) => rankRowsIn(first, last))
      .map((row) => row.key),
  textsOf: (keys) => [rankList(rankRowsOf(keys))],
  describe: (keys) => {
    const [list, ranks] = [rankList(rankRowsOf(keys), ", "), rankCount(rankRowsOf(keys))];
    return list.length > 40 ? plural(ranks, "rank") : `Rank${ranks > 1 ? "s" : ""} ${list}`;
  },
});

const nodeRows = unpackedRows(data.nodes.rows);
const nodeNames = new Set(
  [...nodeRows.map((node) => node.name), ...rankRows.map((row) => row.node)].filter(isShown),
);
defineKind("node", { rows: [...nodeNames].map((name) => ({ name })) });

function hasPickedRanks() {
  return selection.has("rank") || selection.has("node");
}

function isChosen(row) {
  return (
    (!selection.has("rank") || picked("rank").has(row.key)) &&
    (!selection.has("node") || picked("node").has(row.node))
  );
}

// Those that are within both the picked ranks and the picked nodes.
const chosenRanks = perSelection(() => (hasPickedRanks() ? rankRows.filter(isChosen) : rankRows));

function hasRank(number) {
  return !hasPickedRanks() || rankRowsIn(number, number).some(isChosen);
}

// Returns a test of whether a node is picked, or has a picked rank.
const nodeTest = perSelection(() => {
  const names = selection.has("rank")
    ? new Set(chosenRanks().map((row) => row.node))
    : picked("node");
  return (name) => !hasPickedRanks() || names.has(name);
});

// Phases.

defineKind("phase", { rows: data.phases });

function hasPhase(name) {
  return !selection.has("phase") || picked("phase").has(name);
}

// The energy of no rank, which makes a table of phases add up. The task is "idle" or "other".
function overheadRow(task, figures = data.job) {
  const name = task === "idle" ? "(idle hardware)" : "(other processes)";
  return {
    name,
    task,
    isOverhead: true,
    joules: figures[`${task}_joules`],
    joules_error: figures[`${task}_joules_error`],
  };
}

// Time. Its one key is "from-to", in seconds.

function stretchOf(text) {
  const [from, to] =
    text
      .match(/^(\d*\.?\d+)-(\d*\.?\d+)$/)
      ?.slice(1)
      .map(Number) ?? [];
  const end = lastOf(data.power.starts) + lastOf(data.power.seconds);
  return from < to && from < end ? { from, to: Math.min(to, end) } : null;
}

function pickedStretch() {
  return selection.has("time") ? stretchOf([...picked("time")][0]) : null;
}

defineKind("time", {
  keysOf: (texts) => texts.filter(stretchOf).slice(0, 1),
  describe: ([key]) => {
    const { from, to } = stretchOf(key);
    const decimals = clamped(2 - Math.floor(Math.log10(to - from)), 0, 6);
    return `${Number(from.toFixed(decimals))} s to ${Number(to.toFixed(decimals))} s`;
  },
});

// Adds up a list that has a value for each step of the timeline. Power is steady within a step.
function joulesWithin({ from, to }, joules) {
  const { starts, seconds } = data.power;
  return sum(
    joules.map(
      (value, i) =>
        value *
        clamped(
          (Math.min(to, starts[i] + seconds[i]) - Math.max(from, starts[i])) / seconds[i] || 0,
          0,
          1,
        ),
    ),
  );
}

// Figures by rank; see html/by_rank.h.

const unpackedFigures = new WeakMap();

// Of one item: {figure: a value for each row of ranks}.
function figuresOf(item) {
  if (!unpackedFigures.has(item))
    unpackedFigures.set(
      item,
      Object.fromEntries(
        Object.entries(item).map(([figure, column]) => [figure, unpacked(column, rankRows.length)]),
      ),
    );
  return unpackedFigures.get(item);
}

function addedUp(figures, ranks) {
  return Object.fromEntries(
    Object.entries(figures).map(([figure, values]) => [
      figure,
      sum(ranks, (row) => values[row.index]),
    ]),
  );
}

// The kind's rows with the figures of the chosen ranks, largest first. Their error bars add in full.
function narrowed(kind) {
  const [{ rows }, byRank] = [kinds.get(kind), data.by_rank[kind]];
  if (!hasPickedRanks() || !byRank) return rows;
  const ranks = chosenRanks();
  const listed = byRank.items.map((item, index) => ({
    ...rows[index],
    ...addedUp(figuresOf(item), ranks),
  }));
  const left = Object.entries(addedUp(figuresOf(byRank.all), ranks)).map(([figure, all]) => [
    figure,
    Math.max(all - sum(listed, (row) => row[figure]), 0),
  ]);
  const rest = {
    ...Object.fromEntries(left),
    name: "(all others)",
    isRest: true,
    joules_error: null,
  };
  return [...byEnergy(listed), ...(byRank.has_rest ? [rest] : [])].filter(
    (row) => row.joules > 0 || row.seconds > 0,
  );
}

// The kinds whose picks say which part of a rank's energy to look at.
const PART_KINDS = Object.keys(data.by_rank);

// The latest such pick, as {kind, name, rows, figures}, or null. Its figures are by row of ranks,
// and null if the page has no room for them.
const pickedPart = perSelection(() => {
  const kind = lastOf(pickedKinds().filter((each) => PART_KINDS.includes(each)));
  if (!kind) return null;
  const rows = pickedRows(kind);
  const items = rows.map((row) => data.by_rank[kind].items[kinds.get(kind).rows.indexOf(row)]);
  const lists = items.every(Boolean) ? items.map(figuresOf) : null;
  const total = (figure) => [
    figure,
    lists
      .map((list) => list[figure])
      .reduce((sums, values) => sums.map((value, at) => value + values[at])),
  ];
  const name = rows.length === 1 ? rows[0].key : plural(rows.length, kind);
  return {
    kind,
    name: shortened(name, 60),
    rows,
    figures: lists && Object.fromEntries(Object.keys(lists[0]).map(total)),
  };
});

// For the sections that show such a part.
function missingPartNote(part) {
  return (
    part &&
    !part.figures &&
    note(
      `This page has only the ${plural(data.by_rank[part.kind].items.length, `largest ${part.kind}`)} by rank, ` +
        `so ${part.name} is not shown here. The JSON report has all.`,
    )
  );
}

function largestNote(shown, total) {
  return shown < total && note(`The ${count(shown)} largest of ${count(total)}.`);
}
