// Energy per unit of work, the roofline in time and in energy, and other clocks.

const BOUND_COLOURS = { memory: colour(1), compute: colour(0), neither: "var(--dark-grey)" };
const MOST_NAMED_POINTS = 6;

function drawWork() {
  const { rows, total } = data.work;
  const inJoules = (joules) => si(joules, "J", 0);
  return [
    lead(
      "The job’s own energy and its time, and those of each region over all ranks, divided by their work.",
    ),
    table(
      [
        textColumn("Of", (row) => row.name),
        textColumn("Unit", (row) => row.unit),
        numberColumn(
          "Amount",
          (row) => row.amount,
          (amount) =>
            amount < 1e12
              ? amount.toLocaleString("en-US", { maximumSignificantDigits: 12 })
              : amount.toPrecision(4),
        ),
        numberColumn(
          "Time each",
          (row) => row.seconds_each,
          (seconds) => si(seconds, "s", 0),
          "s",
        ),
        numberColumn("Energy each", (row) => row.joules_each, inJoules, "J"),
        errorColumn((row) => row.joules_each_error, inJoules),
      ],
      rows,
    ),
    total > rows.length && note(`${plural(total - rows.length, "row")} left out.`),
  ];
}

// The two rooflines differ in their y: flops a second of one core, or flops a joule. `ceiling` is
// the y of peak arithmetic, and slope(level) that of one flop a byte.
const ROOFLINES = {
  time: {
    title: "Roofline in time",
    axis: { label: "Speed of one core", unit: "flop/s" },
    of: ({ roofline }) => roofline.flops_per_second / roofline.cores,
    ceiling: (roofs) => roofs.flops_per_second,
    slope: (level) => level.bytes_per_second,
  },
  energy: {
    title: "Roofline in energy",
    axis: { label: "Efficiency", unit: "flop/J" },
    of: ({ roofline }) => 1 / roofline.joules_per_flop,
    ceiling: (roofs) => 1 / roofs.joules_per_flop,
    slope: (level) => 1 / level.joules_per_byte,
  },
};

function isPositive(value) {
  return Number.isFinite(value) && value > 0;
}

function addRoofs(frame, roofline, levels, span) {
  const { roofs } = data.roofline;
  const peak = roofline.ceiling(roofs);
  for (const level of levels) {
    const slope = roofline.slope(level);
    const from = Math.max(span.left, span.bottom / slope);
    const corners = [
      [from, from * slope],
      [peak / slope, peak],
      [span.right, peak],
    ];
    const points = corners.map(([x, y]) => `${frame.x(x)},${frame.y(y)}`).join(" ");
    const isMemory = level.name === "memory";
    frame.add(
      svg(
        "polyline",
        isMemory
          ? { points, fill: "none", stroke: "var(--ink)", "stroke-width": 2 }
          : { points, fill: "none", class: "guide" },
      ),
      label(
        frame.x(from) + 6,
        frame.y(from * slope) - 12,
        isMemory ? "Memory" : level.name.toUpperCase(),
      ),
    );
  }
  frame.add(
    label(
      frame.right - 4,
      frame.y(peak) - 9,
      `Double precision, ${si(peak, roofline.axis.unit)}`,
      "end",
    ),
  );
}

function roofPointLines({ name, bound, share_of_roof: share, roofline: point }) {
  return [
    name,
    `${si(point.joules, "J")}, at ${threeDigits(point.flops_per_byte)} flops a byte`,
    `${si(point.flops_per_second, "flop/s")} and ${si(point.bytes_per_second, "B/s")} on a node`,
    `Bound by ${bound}: ${percent(share, 1, 0)} of its roof`,
  ];
}

// A point's area is its energy.
function addRoofPoints(frame, roofline, rows) {
  const most = largest(rows, (row) => row.roofline.joules);
  const named = [];
  for (const row of rows) {
    const [cx, cy] = [frame.x(row.roofline.flops_per_byte), frame.y(roofline.of(row))];
    const r = Math.max(18 * Math.sqrt(row.roofline.joules / most) || 0, 3);
    const hasRoom =
      named.length < MOST_NAMED_POINTS &&
      named.every(([x, y]) => Math.abs(x - cx) > 140 || Math.abs(y - cy - r) > 14);
    const look = {
      cx,
      cy,
      r,
      fill: BOUND_COLOURS[row.bound],
      "fill-opacity": 0.7,
      stroke: "var(--paper)",
    };
    frame.add(tooltip(svg("circle", { class: "point", ...look }), () => roofPointLines(row)));
    if (!hasRoom) continue;
    named.push([cx, cy + r]);
    frame.add(
      label(
        clamped(cx, frame.left + 70, frame.right - 70),
        cy + r + 9,
        fitted(row.name, 140),
        "middle",
      ),
    );
  }
}

// Nothing if no point can be placed.
function rooflineChart(roofline, allRows) {
  const { roofs } = data.roofline;
  const rows = allRows.filter(
    (row) => row.bound && isPositive(row.roofline.flops_per_byte) && isPositive(roofline.of(row)),
  );
  const levels = roofs?.levels.filter((level) => isPositive(roofline.slope(level))) ?? [];
  if (rows.length === 0 || levels.length === 0 || !isPositive(roofline.ceiling(roofs))) return null;
  const peak = roofline.ceiling(roofs);
  const xs = [
    ...rows.map((row) => row.roofline.flops_per_byte),
    ...levels.map((level) => peak / roofline.slope(level)),
  ];
  const ys = [...rows.map(roofline.of), peak];
  const span = {
    left: smallest(xs) / 4,
    right: largest(xs) * 4,
    bottom: Math.min(smallest(ys) / 4, peak / 100),
  };
  const frame = plot({
    title: roofline.title,
    x: {
      label: "Arithmetic intensity",
      unit: "flop/B",
      min: span.left,
      max: span.right,
      isLog: true,
      isTight: true,
    },
    y: { ...roofline.axis, min: span.bottom, max: 2.5 * largest(ys), isLog: true, isTight: true },
    height: isNarrow() ? 320 : 400,
    legend: Object.entries(BOUND_COLOURS).map(([bound, fill]) => [`Bound by ${bound}`, fill]),
  });
  addRoofs(frame, roofline, levels, span);
  addRoofPoints(frame, roofline, rows);
  return frame.node;
}

function rooflineView(roofline, rows) {
  const point = (key) => (row) => row.roofline[key];
  const reasons = new Set(rows.map(point("missing")).filter(isShown));
  return [
    rooflineChart(roofline, rows),
    table(
      [
        textColumn("Code", (row) => row.name),
        textColumn("Bound by", (row) => row.bound),
        numberColumn("Of its roof", (row) => row.share_of_roof, percent),
        numberColumn("Of its roof in energy", point("share_of_energy_roof"), percent),
        numberColumn("Flops a byte", point("flops_per_byte"), (value) =>
          Number.isFinite(value) ? threeDigits(value) : ABSENT,
        ),
        siColumn("Arithmetic", point("flops_per_second"), "flop/s"),
        siColumn("Traffic", point("bytes_per_second"), "B/s"),
        siColumn("Energy", point("joules"), "J"),
      ],
      rows,
    ),
    [...reasons].map((reason) => note(`Where there is no bound, it needs ${reason}.`)),
  ];
}

function drawRoofline() {
  const { rows, total, roofs, missing } = data.roofline;
  if (rows.length === 0) return note(`The roofline needs ${missing}.`);
  const ofKind = (kind) => rows.filter((row) => row.kind === kind);
  const sets = [
    ["Regions", ofKind("region")],
    ["Functions", ofKind("function")],
    ["All computation", ofKind("job")],
  ].filter(([, own]) => own.length > 0);
  const hasEnergy = rows.some((row) => row.roofline.share_of_energy_roof !== null);
  const views = sets.flatMap(([name, own]) =>
    (hasEnergy ? ["time", "energy"] : ["time"]).map((key) => [
      `${name}, in ${key}`,
      () => rooflineView(ROOFLINES[key], own),
    ]),
  );
  return [
    lead(
      "Code outside MPI against the most that its cores could do; a point’s area is its energy. ",
      roofs && `The roofs are for ${plural(Math.round(roofs.cores), "busy core")} on a node. `,
      "The table’s rates are those of a node.",
    ),
    choice(Object.fromEntries(views)),
    total > rows.length && note(`${plural(total - rows.length, "smaller point")} left out.`),
  ];
}

const clockPredictions = Object.values(data.clock).filter(
  (prediction) => prediction?.frequencies.length > 0,
);

section({
  id: "work",
  title: "Energy per unit of work",
  order: 15,
  when: data.work.total > 0,
  follows: [],
  draw: drawWork,
});
section({
  id: "roofline",
  title: "Roofline",
  order: 72,
  when: data.roofline,
  follows: [],
  evidence: { "memory-bound": () => ({}) },
  draw: drawRoofline,
});
section({
  id: "clock",
  title: "Other clocks and power caps",
  order: 74,
  when: clockPredictions.length > 0,
  follows: [],
  evidence: {
    "lower-clock": () => ({}),
    "higher-clock": () => ({}),
    "lower-gpu-clock": () => ({}),
  },
  draw: () => [
    drawPredictions(clockPredictions),
    note("These are predictions from this one run. Bands are 95% intervals."),
  ],
});
