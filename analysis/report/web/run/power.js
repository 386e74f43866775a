// Power over time, by domain or by phase. A stretch that is picked fills the chart.

const DOMAIN_KINDS = {
  package: ["CPU packages", colour(0)],
  dram: ["Memory", colour(4)],
  gpu: ["GPUs", colour(2)],
  rest: ["Rest of the node", "var(--grey)"],
  node: ["Whole node", colour(3)],
};
const MOST_PHASE_LAYERS = 7;

function kindName(kind) {
  return DOMAIN_KINDS[kind]?.[0] ?? kind;
}

function kindColour(kind) {
  return DOMAIN_KINDS[kind]?.[1] ?? colour(5);
}

// The joules of each step of the timeline, for the largest phases, for idle hardware and for
// other processes.
const phaseCurves = (data.power.phases ?? []).map(({ phase, joules }) => ({
  row: data.phases[phase] ?? overheadRow(phase),
  joules: unpacked(joules, data.power.starts.length),
}));

function isOnTimeline(phase) {
  return phaseCurves.some((curve) => curve.row === phase);
}

function addedCurves(curves) {
  return data.power.starts.map((_, step) => sum(curves, (curve) => curve.joules[step]));
}

// What those curves leave of the total.
function restCurve(curves) {
  const [total, listed] = [addedCurves(data.power.kinds), addedCurves(curves)];
  return total.map((joules, step) =>
    joules - listed[step] > 1e-5 * joules ? joules - listed[step] : 0,
  );
}

// Rows as data.phases has them, with the joules of that stretch.
function phasesWithin(stretch) {
  if (phaseCurves.length === 0) return [];
  const rows = phaseCurves.map(({ row, joules }) => {
    const { name, key, task, assumed, isOverhead, region_row } = row;
    return {
      name,
      key,
      task,
      assumed,
      isOverhead,
      region_row,
      joules: joulesWithin(stretch, joules),
    };
  });
  const rest = {
    name: "(all others)",
    isRest: true,
    joules: joulesWithin(stretch, restCurve(phaseCurves)),
  };
  return [
    ...byEnergy(rows.filter((row) => !row.isOverhead)),
    rest,
    ...rows.filter((row) => row.isOverhead),
  ].filter((row) => row.joules > 0);
}

// Layers are {name, fill, joules}, from the bottom up.

function domainLayers() {
  return data.power.kinds.map(({ kind, joules }) => ({
    name: kindName(kind),
    fill: kindColour(kind),
    joules,
  }));
}

// Those that are picked, or else those that are largest in the stretch.
function phaseLayers(stretch) {
  const candidates = phaseCurves.filter(({ row }) => !row.isOverhead && hasPhase(row.key));
  const top = new Set(
    byEnergy(candidates.map((curve) => ({ curve, joules: joulesWithin(stretch, curve.joules) })))
      .slice(0, MOST_PHASE_LAYERS)
      .map(({ curve }) => curve),
  );
  const layer = ({ row, joules }, index) => ({
    name: row.name,
    fill: row.isOverhead ? taskColour(row.task) : colour(index),
    joules,
  });
  const named = candidates.filter((curve) => top.has(curve)).map(layer);
  const overheads = phaseCurves.filter(({ row }) => row.isOverhead).map(layer);
  return [
    ...named,
    { name: "Other phases", fill: "var(--rule)", joules: restCurve([...named, ...overheads]) },
    ...overheads,
  ].filter(({ joules }) => joulesWithin(stretch, joules) > 0);
}

// Those in the stretch, cut to it. Slivers are left out: in them, one step of a meter would pass
// for a peak.
function powerSteps({ from, to }) {
  const { starts, seconds } = data.power;
  const longest = largest(seconds);
  return starts
    .map((start, index) => ({
      index,
      seconds: seconds[index],
      from: Math.max(start, from),
      to: Math.min(start + seconds[index], to),
    }))
    .filter(
      (step) =>
        step.seconds > longest / 2 &&
        step.to - step.from > 1e-4 * Math.min(step.seconds, to - from),
    );
}

function stretchKey(from, to) {
  return [from, to].map((seconds) => Number(Math.max(seconds, 0).toFixed(6))).join("-");
}

// It grows to whole steps, whose energy is known exactly.
function pickSteps(from, to) {
  const { starts, seconds } = data.power;
  const [first, last] = [from, to].map((time) =>
    Math.max(starts.filter((start) => start <= time).length - 1, 0),
  );
  select({ time: stretchKey(starts[first], starts[last] + seconds[last]) });
}

function addPickedPhases(frame, steps) {
  const joules = addedCurves(phaseCurves.filter(({ row }) => picked("phase").has(row.key)));
  frame.add(
    filled(
      stairLine(frame, steps, (step) => joules[step.index] / step.seconds),
      { class: "series picked" },
      [],
    ),
  );
}

function powerChart(stretch, layers, hasLine) {
  const steps = powerSteps(stretch);
  const watts = (step, some) => sum(some, (layer) => layer.joules[step.index]) / step.seconds;
  const frame = plot({
    title: "Power over time",
    x: { label: "Time", unit: "s", min: stretch.from, max: stretch.to, isTight: true },
    y: { label: "Power", unit: "W", max: 1.02 * largest(steps, (step) => watts(step, layers)) },
    height: 270,
    rightMargin: roomForLevel(),
    legend: [
      ...layers.map(({ name, fill, joules }) => [
        `${name} ${si(joulesWithin(stretch, joules), "J")}`,
        fill,
      ]),
      hasLine && ["Line: the picked phases", "var(--ink)"],
    ],
    onRange: (from, to) => pickSteps(from, to - 1e-9 * to),
  });
  const top = (upTo) => (step) => watts(step, layers.slice(0, upTo));
  frame.add(layers.map(({ fill }, i) => band(frame, steps, top(i), top(i + 1), fill, 0.85)));
  if (hasLine) addPickedPhases(frame, steps);
  const mean =
    sum(layers, ({ joules }) => joulesWithin(stretch, joules)) / (stretch.to - stretch.from);
  addLevel(frame, mean, `mean ${si(mean, "W")}`);
  frame.add(
    steps.map((step) =>
      tooltip(
        box(frame.x(step.from), frame.top, frame.x(step.to), frame.bottom, { class: "target" }),
        () => [
          `${si(watts(step, layers), "W")} at ${Number(step.from.toFixed(3))} s`,
          ...layers.map((layer) => `${layer.name}: ${si(watts(step, [layer]), "W")}`),
        ],
      ),
    ),
  );
  return frame.node;
}

// The ends of the stretch, to be typed.
function stretchForm(stretch) {
  const field = (name, seconds) =>
    el("input", {
      type: "number",
      min: 0,
      step: "any",
      value: Number(seconds.toFixed(3)),
      "aria-label": `${name}, in seconds`,
    });
  const [from, to] = [field("From", stretch.from), field("To", stretch.to)];
  const zoom = () => {
    const key = stretchKey(from.valueAsNumber, to.valueAsNumber);
    to.setCustomValidity(stretchOf(key) ? "" : "Give a start within the run, and an end after it.");
    if (to.reportValidity()) select({ time: key });
  };
  const onkeydown = (event) => event.key === "Enter" && event.target.tagName === "INPUT" && zoom();
  return el(
    "div",
    { class: "stretch", onkeydown },
    "From",
    from,
    "to",
    to,
    "s",
    button("Zoom", zoom),
    selection.has("time") && button("Whole run", () => select({ time: [] })),
  );
}

function drawPower() {
  const { starts, seconds } = data.power;
  const stretch = pickedStretch() ?? { from: 0, to: lastOf(starts) + lastOf(seconds) };
  const lacking = pickedRows("phase").filter((phase) => !isOnTimeline(phase));
  return [
    lead(
      `${data.job.nodes > 1 ? "All nodes together, in" : "In"} steps of ${duration(seconds[seconds.length >> 1])}.`,
      !medium.isPrint &&
        " Drag over the chart to zoom, and to get that stretch’s energy and phases.",
    ),
    choice({
      "By domain": () => powerChart(stretch, domainLayers(), lacking.length < picked("phase").size),
      ...(phaseCurves.length > 0 && {
        "By phase": () => powerChart(stretch, phaseLayers(stretch), false),
      }),
    }),
    stretchForm(stretch),
    phaseCurves.length > 0 &&
      lacking.length > 0 &&
      note(
        `Only the largest phases are kept over time, and not ${shortened(lacking.map((phase) => phase.name).join(", "), 200)}.`,
      ),
    phaseCurves.length === 0 &&
      (selection.has("time") || lacking.length > 0) &&
      note("This run’s job.h5 is from an older pwrwrap, and has no phases over time."),
  ];
}

section({
  id: "power",
  title: "Power over time",
  order: 20,
  when: data.power.starts.length > 0,
  follows: ["time", "phase"],
  draw: drawPower,
});
