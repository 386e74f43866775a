// Energy per iteration of the main loop.

function iterationChart(loop) {
  const steps = loop.stretches.map(({ first, end, joules }) => ({ from: first, to: end, joules }));
  const frame = plot({
    title: "Energy per iteration",
    x: { label: "Iteration", max: lastOf(steps).to, isWhole: true, isTight: true },
    y: {
      label: "Energy per iteration",
      unit: "J",
      max: 1.05 * largest(steps, (step) => step.joules),
    },
    height: 230,
    rightMargin: roomForLevel(),
  });
  const joules = (step) => step.joules;
  frame.add(
    band(frame, steps, () => 0, joules, colour(0), 0.12),
    stairLine(frame, steps, joules),
  );
  addLevel(frame, loop.joules_per_iteration, `mean ${si(loop.joules_per_iteration, "J")}`);
  frame.add(
    steps.map((step) =>
      tooltip(
        box(frame.x(step.from), frame.top, frame.x(step.to), frame.bottom, { class: "target" }),
        () => [
          `Iterations ${count(step.from)} to ${count(step.to - 1)}`,
          `${si(step.joules, "J")} each`,
        ],
      ),
    ),
  );
  return frame.node;
}

function drawIterations() {
  const { loop } = data;
  const drift =
    Math.abs(loop.drift) > (loop.drift_error ?? 0)
      ? `, drifting by ${signedPercent(loop.drift)}`
      : "";
  return [
    lead(
      `The main loop${loop.call ? `, marked by ${loop.call},` : ""} has ${loop.exact ? "" : "about "}`,
      `${plural(loop.iterations, "iteration")} of ${si(loop.joules_per_iteration, "J")} over ${plural(loop.ranks, "rank")}${drift}.`,
      ` Set-up took ${si(loop.setup_joules, "J")}, the loop ${si(loop.loop_joules, "J")} and tear-down ${si(loop.teardown_joules, "J")}.`,
    ),
    loop.stretches.length > 0 && iterationChart(loop),
  ];
}

section({
  id: "iterations",
  title: "Energy per iteration",
  order: 90,
  when: data.loop,
  follows: [],
  draw: drawIterations,
});
