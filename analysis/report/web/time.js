// The course of the run: power over time, and energy per iteration.

const DOMAIN_KINDS = {
  package: ["CPU packages", colour(0)],
  dram: ["Memory", colour(4)],
  gpu: ["GPUs", colour(2)],
  rest: ["Rest of the node", "var(--grey)"],
  node: ["Whole node", colour(3)],
};

function kindName(kind) {
  return DOMAIN_KINDS[kind]?.[0] ?? kind;
}

function kindColour(kind) {
  return DOMAIN_KINDS[kind]?.[1] ?? colour(5);
}

// A line that follows the pointer, with a tooltip for the step under it.
function addCursor(frame, steps, lines) {
  const cursor = line(0, frame.top, 0, frame.bottom, "guide");
  const area = box(frame.left, frame.top, frame.right, frame.bottom, { fill: "transparent" });
  const hide = () => cursor.setAttribute("visibility", "hidden");
  area.addEventListener("pointerleave", hide);
  hide();
  frame.add(cursor, tooltip(area, (event) => {
    const { x } = frame.pointer(event);
    const step = steps.find((each) => frame.x(each.to) >= x) ?? lastOf(steps);
    filled(cursor, { x1: x, x2: x, visibility: "visible" }, []);
    return lines(step);
  }));
}

function addLevel(frame, value, text) {
  const y = frame.y(value || 0);
  frame.add(line(frame.left, y, frame.right, y, "guide"), label(frame.right + 6, y, text));
}

// Slivers are left out: in them, one step of a meter would pass for a peak.
function powerSteps({ starts, seconds, kinds }) {
  const longest = largest(seconds);
  const step = (from, i) =>
    ({ from, to: from + seconds[i], watts: kinds.map((kind) => kind.joules[i] / seconds[i]) });
  return starts.map(step).filter((_, i) => seconds[i] > longest / 2);
}

function powerSection() {
  const { job, power: { kinds } } = data;
  const steps = powerSteps(data.power);
  if (steps.length === 0) return;
  const frame = plot({
    title: "Power over time",
    x: { label: "Time", unit: "s", max: lastOf(steps).to, isTight: true },
    y: { label: "Power", unit: "W", max: 1.02 * largest(steps, (step) => sum(step.watts)) },
    height: 270,
    rightMargin: 100,
  });
  const top = (layers) => (step) => sum(step.watts.slice(0, layers));
  frame.add(kinds.map(({ kind }, i) => band(frame, steps, top(i), top(i + 1), kindColour(kind), 0.85)));
  addLevel(frame, job.mean_watts, `mean ${si(job.mean_watts, "W")}`);
  addCursor(frame, steps, (step) => [
    `${si(sum(step.watts), "W")} at ${duration(step.from)}`,
    ...kinds.map(({ kind }, i) => `${kindName(kind)}: ${si(step.watts[i], "W")}`),
  ]);
  const key = ({ kind, joules }) => [[kindName(kind), el("b", null, si(sum(joules), "J"))], kindColour(kind)];
  section("power", "Power over time",
    `${job.nodes > 1 ? "All nodes together, by" : "By"} domain, in steps of ${duration(steps[0].to - steps[0].from)}.`,
    legend(kinds.map(key)), frame.node);
}

function iterationChart(loop) {
  const steps = loop.stretches.map(({ first, end, joules }) => ({ from: first, to: end, joules }));
  const frame = plot({
    title: "Energy per iteration",
    x: { label: "Iteration", max: lastOf(steps).to, isWhole: true, isTight: true },
    y: { label: "Energy per iteration", unit: "J", max: 1.05 * largest(steps, (step) => step.joules) },
    height: 230,
    rightMargin: 100,
  });
  const joules = (step) => step.joules;
  frame.add(band(frame, steps, () => 0, joules, colour(0), 0.12), stairLine(frame, steps, joules));
  addLevel(frame, loop.joules_per_iteration, `mean ${si(loop.joules_per_iteration, "J")}`);
  addCursor(frame, steps, (step) =>
    [`Iterations ${count(step.from)} to ${count(step.to - 1)}`, `${si(step.joules, "J")} each`]);
  return frame.node;
}

function iterationsSection() {
  const { loop } = data;
  if (!loop) return;
  const lead = `The main loop has ${loop.exact ? "" : "about "}${plural(loop.iterations, "iteration")}` +
    ` of ${si(loop.joules_per_iteration, "J")} over ${plural(loop.ranks, "rank")}, drifting by` +
    ` ${signedPercent(loop.drift)}. Set-up took ${si(loop.setup_joules, "J")}, the loop` +
    ` ${si(loop.loop_joules, "J")} and tear-down ${si(loop.teardown_joules, "J")}.`;
  section("iterations", "Energy per iteration", lead, loop.stretches.length > 0 && iterationChart(loop));
}
