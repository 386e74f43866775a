// The page of pwrwrap-compare. Its data is what --format json prints.

const groups = data.groups;
const baseline = groups[data.baseline];
const thriftiest = groups[data.best.joules];
const isSweep = groups.length > 2 || data.group_by.length > 0;
const ENERGY = data.ranks_only ? "Energy of the ranks" : "Energy";
const [LESS, MORE, UNCLEAR] = [colour(0), colour(5), "var(--grey)"];
const BARS_SHOWN = 15;

const pairings = new Map(data.comparisons.map((pairing) => [groups[pairing.group], pairing]));

function percentChange(value) {
  return Number.isFinite(value) ? signedPercent(value / 100) : ABSENT;
}

function verdict(change) {
  if (change.significant === null) return "has no error bar without repeats";
  return change.significant ? "is beyond the error bars" : "is within the error bars";
}

function timeWithError(group) {
  const error = Number.isFinite(group.seconds_error) && ` ± ${duration(group.seconds_error)}`;
  return duration(group.seconds) + (error || "");
}

// The top.

function changeTile(title, change, show) {
  const side = (key) =>
    show(change[key]) + (change[`${key}_error`] > 0 ? ` ± ${show(change[`${key}_error`])}` : "");
  return [title, percentChange(change.percent), `${side("before")} to ${side("after")}`];
}

function pairTiles(pairing) {
  const watts = (side) => pairing.joules[side] / pairing.seconds[side];
  const [before, after] = [watts("before"), watts("after")];
  return tiles([
    changeTile(ENERGY, pairing.joules, (joules) => si(joules, "J")),
    changeTile("Time", pairing.seconds, duration),
    changeTile("Mean power", { before, after, percent: 100 * (after / before - 1) }, (w) =>
      si(w, "W"),
    ),
    changeTile("Energy × time", pairing.energy_delay_product, (value) => si(value, "J·s")),
  ]);
}

// Which of the two used less, and by how much of the other's energy.
function outcome({ group, joules }) {
  if (joules.change === 0)
    return `${groups[group].name} and ${baseline.name} used the same energy.`;
  const [less, more] = joules.change < 0 ? [groups[group], baseline] : [baseline, groups[group]];
  const saved = Math.abs(joules.change);
  return (
    `${less.name} used ${withError(saved, joules.change_error, "J")} less than ${more.name},` +
    ` which is ${percent(saved, Math.max(joules.before, joules.after))} less. That ${verdict(joules)}.`
  );
}

function sweepOutcome() {
  const against = pairings.has(thriftiest)
    ? outcome(pairings.get(thriftiest))
    : `No other used less than ${baseline.name}.`;
  return `${against} Changes are against ${baseline.name}.`;
}

function bestTiles() {
  const tile = (title, key, show) => {
    const group = groups[data.best[key]];
    const change = pairings.get(group)?.[key].percent;
    const against = group === baseline ? "the baseline" : percentChange(change);
    return [title, show(group[key]), `${shortened(group.name, 60)} (${against})`];
  };
  return tiles([
    tile("Least energy", "joules", (joules) => si(joules, "J")),
    tile("Least time", "seconds", duration),
    tile("Least energy × time", "energy_delay_product", (value) => si(value, "J·s")),
  ]);
}

function showHeading() {
  const kinds = [...new Set(data.runs.map((run) => run.energy_kind))];
  const badges = [
    kinds.map((kind) => badge(kind, kind !== "measured")),
    data.comparisons.some((pairing) => pairing.exceeds_limit) &&
      badge(`above the limit of ${data.fail_above}%`, true),
  ];
  const title = isSweep
    ? `${plural(data.runs.length, "run")}${data.group_by.length ? ` by ${data.group_by.join(", ")}` : ""}`
    : `${baseline.name} → ${groups[data.comparisons[0].group].name}`;
  heading(
    title,
    [isSweep ? sweepOutcome() : outcome(data.comparisons[0]), badges],
    isSweep ? bestTiles() : pairTiles(data.comparisons[0]),
    warningList(data.warnings),
  );
}

function totalsChart() {
  const bar = (group) => ({
    name: group.name,
    value: group.joules,
    error: group.joules_error,
    fill: group === thriftiest ? LESS : UNCLEAR,
    details: [timeWithError(group), plural(group.runs, "run")],
  });
  return barChart("Total energy", { label: ENERGY, unit: "J" }, groups.map(bar));
}

// Energy against time.

function paddedAxis(label, unit, key) {
  const reach = (group, sign) => Math.max(group[key] + sign * (group[`${key}_error`] || 0), 0);
  const low = Math.min(
    smallest(groups, (g) => reach(g, -1)),
    smallest(data.runs, (run) => run[key]),
  );
  const high = Math.max(
    largest(groups, (g) => reach(g, 1)),
    largest(data.runs, (run) => run[key]),
  );
  const pad = 0.08 * Math.max(high - low, 0.05 * high);
  return { label, unit, min: Math.max(low - pad, 0), max: high + pad, isTight: true };
}

// With several tags, the groups that share the first one's value share a colour.
const families = data.group_by.length > 1 ? [...new Set(groups.map(familyOf))] : [];

function familyOf(group) {
  return `${data.group_by[0]}=${group.tags[data.group_by[0]] ?? "(none)"}`;
}

function colourOf(group) {
  return colour(Math.max(families.indexOf(familyOf(group)), 0));
}

function shortName(group) {
  const rest = families.length ? group.name.slice(familyOf(group).length + 1) : group.name;
  return shortened(rest, 28);
}

// The best is named first. A name for which no side has room is left to the tooltip.
function names(frame) {
  const centre = (group) => [frame.x(group.seconds), frame.y(group.joules)];
  const taken = groups.flatMap((group) => {
    const [x, y] = centre(group);
    const reach = y - frame.y(group.joules + (group.joules_error ?? 0));
    const upright = [-1, -0.5, 0.5, 1].map((part) => ({
      left: x - 4,
      right: x + 4,
      y: y + part * reach,
    }));
    return [{ left: x - 24, right: x + 24, y }, ...upright];
  });
  const isFree = (spot) =>
    spot.left > frame.left &&
    spot.right < frame.right &&
    spot.y > frame.top &&
    spot.y < frame.bottom &&
    taken.every((t) => t.right < spot.left || t.left > spot.right || Math.abs(t.y - spot.y) > 13);
  return [thriftiest, ...groups.filter((group) => group !== thriftiest)].map((group) => {
    const [[x, y], text] = [centre(group), shortName(group)];
    const width = textWidth(text) + 4;
    const spot = [-14, 14]
      .flatMap((dy) =>
        [x + 10, x - 10 - width].map((left) => ({ left, right: left + width, y: y + dy })),
      )
      .find(isFree);
    if (!spot) return null;
    taken.push(spot);
    const weight = { "font-weight": group === thriftiest && 700 };
    return spot.left > x
      ? label(spot.left, spot.y, text, "start", weight)
      : label(spot.right, spot.y, text, "end", weight);
  });
}

function groupMarks(frame, group) {
  const { seconds, joules, seconds_error: wide, joules_error: high } = group;
  const [cx, cy] = [frame.x(seconds), frame.y(joules)];
  const fill = group.complete ? colourOf(group) : "var(--paper)";
  const lines = () => [
    group.name,
    withError(joules, high, "J"),
    timeWithError(group),
    plural(group.runs, "run") + (group.complete ? "" : ", incomplete"),
  ];
  return [
    wide > 0 && whisker(frame.x(Math.max(seconds - wide, 0)), cy, frame.x(seconds + wide), cy),
    high > 0 && whisker(cx, frame.y(Math.max(joules - high, 0)), cx, frame.y(joules + high)),
    group === thriftiest &&
      svg("circle", { class: "best", cx, cy, r: 10, fill: "none", stroke: "var(--ink)" }),
    svg("circle", { class: "group", cx, cy, r: 5, fill, stroke: colourOf(group) }),
    tooltip(svg("circle", { class: "target", cx, cy, r: 12 }), lines),
  ];
}

function tradeOffChart() {
  const frame = plot({
    title: "Energy against time",
    x: paddedAxis("Time", "s", "seconds"),
    y: paddedAxis(ENERGY, "J", "joules"),
    height: isNarrow() ? 320 : 420,
    legend: families.map((family, index) => [family, colour(index)]),
  });
  const front = groups.filter((group) => group.efficient).sort((a, b) => a.seconds - b.seconds);
  const points = front
    .map((group) => `${frame.x(group.seconds)},${frame.y(group.joules)}`)
    .join(" ");
  const dot = (run) =>
    svg("circle", {
      cx: frame.x(run.seconds),
      cy: frame.y(run.joules),
      r: 2.5,
      opacity: 0.4,
      fill: colourOf(groups[run.group]),
    });
  frame.add(
    svg("polyline", { class: "guide", points, fill: "none" }),
    data.runs.map(dot),
    groups.map((group) => groupMarks(frame, group)),
    names(frame),
  );
  return frame.node;
}

function remarksOn(group) {
  return [
    group === baseline && "baseline",
    group === thriftiest && "least energy",
    group.ties_with_best && "as little, within the bars",
    !group.complete && "incomplete",
  ]
    .filter(isShown)
    .join(", ");
}

function drawSettings() {
  const hasRepeats = groups.some((group) => group.runs > 1);
  const columns = [
    textColumn(data.group_by.length ? "Setting" : "Run", (group) => group.name),
    hasRepeats && numberColumn("Runs", (group) => group.runs),
    numberColumn("Time", (group) => group.seconds, duration),
    hasRepeats && errorColumn((group) => group.seconds_error, duration, "s"),
    siColumn(ENERGY, (group) => group.joules, "J"),
    groups.some((group) => group.joules_error !== null) &&
      errorColumn((group) => group.joules_error),
    numberColumn("Change", (group) => pairings.get(group)?.joules.percent, percentChange, "%"),
    siColumn("Mean power", (group) => group.joules / group.seconds, "W"),
    textColumn("Remarks", remarksOn),
  ];
  return [
    lead(
      "Lower and further left is better. The ring marks the least energy, and the dashes join what ",
      "nothing else beats in both. Bars are 95% intervals of the mean, and small dots single runs.",
    ),
    tradeOffChart(),
    table(columns, groups, { limit: 24 }),
  ];
}

// Phases, functions, kernels, waits and call sites.

function changeBar({ name, label, joules }) {
  return {
    name: label ?? name,
    value: joules.change,
    error: joules.change_error,
    fill: joules.significant ? (joules.change < 0 ? LESS : MORE) : UNCLEAR,
    details: [
      `${si(joules.before, "J")} to ${si(joules.after, "J")}`,
      `The change ${verdict(joules)}`,
      label && label !== name && name,
    ],
  };
}

function changesView(pairing, kind, title) {
  const rows = pairing[kind];
  const columns = [
    textColumn(title, (row) => row.name, { show: (name, row) => row.label ?? name }),
    kind === "functions" && textColumn("Module", (row) => row.module),
    ...(kind === "sites"
      ? [
          textColumn("Function", (row) => row.function, { show: (name) => shortened(name, 40) }),
          siColumn("Bytes before", (row) => row.bytes.before, "B"),
          siColumn("Bytes after", (row) => row.bytes.after, "B"),
        ]
      : []),
    numberColumn("Time before", (row) => row.seconds.before, duration),
    numberColumn("Time after", (row) => row.seconds.after, duration),
    siColumn("Before", (row) => row.joules.before, "J"),
    siColumn("After", (row) => row.joules.after, "J"),
    {
      ...energyColumn("Change", (row) => row.joules.change),
      show: (joules) => signed(si(joules, "J")),
    },
    errorColumn((row) => row.joules.change_error),
    numberColumn("Percent", (row) => row.joules.percent, percentChange, "%"),
    ...["before", "after"].map(
      (when) =>
        rows.some((row) => Number.isFinite(row.vector_share?.[when])) &&
        numberColumn(`Vectorised ${when}`, (row) => row.vector_share[when], percent),
    ),
    textColumn("Beyond the bars", (row) => (row.joules.significant ? "yes" : "no")),
  ];
  return [
    barChart(
      `Change in energy by ${title.toLowerCase()}`,
      { label: "Change in energy", unit: "J", isSigned: true },
      rows.slice(0, BARS_SHOWN).map(changeBar),
      [
        ["less energy", LESS],
        ["more energy", MORE],
        ["within the error bars", UNCLEAR],
      ],
    ),
    table(columns, rows, { limit: BARS_SHOWN }),
    pairing.left_out[kind] > 0 &&
      note(`${plural(pairing.left_out[kind], "smaller change")} left out; see --top.`),
  ];
}

function showChanges(kind, title, headline = `Change by ${title.toLowerCase()}`) {
  const shown = data.comparisons.filter((pairing) => pairing[kind].length > 0);
  if (shown.length === 0) return;
  const rankOf = (pairing) => (groups[pairing.group].complete ? 0 : 1);
  shown.sort((a, b) => rankOf(a) - rankOf(b) || a.joules.after - b.joules.after);
  const views = shown.map((pairing) => [
    `to ${groups[pairing.group].name}`,
    () => changesView(pairing, kind, title),
  ]);
  const draw = () => [
    lead(
      `From ${baseline.name}${shown.length > 1 ? "" : ` ${views[0][0]}`}, summed over ranks. ${ERROR_TEXT}`,
    ),
    choice(Object.fromEntries(views)),
  ];
  section({ id: kind, title: headline, draw });
}

function drawRuns() {
  const tagsOf = (run) =>
    Object.entries(run.tags)
      .map((tag) => tag.join("="))
      .join(" ");
  return table(
    [
      textColumn("Folder", (run) => run.dir),
      textColumn("Command", (run) => run.command),
      textColumn("Tags", tagsOf),
      numberColumn("Ranks", (run) => run.ranks),
      numberColumn("Nodes", (run) => run.nodes),
      numberColumn("Time", (run) => run.seconds, duration),
      siColumn(ENERGY, (run) => run.joules, "J"),
      {
        ...numberColumn("pwrwrap’s cost", (run) => run.overhead.share, percent),
        show: (share) => percent(share, 1, 2),
      },
      textColumn("Covers", (run) => `${run.domains} (${run.energy_kind})`),
    ],
    data.runs,
  );
}

showHeading();
section({ id: "totals", title: "Totals", when: !isSweep, draw: totalsChart });
section({ id: "settings", title: "Energy against time", when: isSweep, draw: drawSettings });
showChanges("phases", "Phase");
showChanges("sites", "Call site");
showChanges("waits", "Call site", "Waiting for a partner, which is a part of the call sites");
showChanges("modules", "Module");
showChanges("functions", "Function");
showChanges("kernels", "Kernel");
showChanges(
  "parts",
  "Part",
  "File I/O, sleep and waits for the GPU, which are parts of the phases",
);
section({ id: "runs", title: "Runs", draw: drawRuns });
