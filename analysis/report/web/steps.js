// The page of a folder of steps.

const MOST_STEP_BARS = 30;

function stepChart(steps) {
  const pitch = 22;
  const frame = plot({
    title: "Steps over time",
    x: { label: "Time", unit: "s", max: data.job.seconds },
    height: steps.length * pitch + 58,
    left: roomForNames(steps.map((step) => step.folder)),
    rightMargin: 76,
  });
  steps.forEach((step, index) => {
    const y = frame.top + (index + 0.5) * pitch;
    const from = frame.x(step.start_seconds);
    const to = Math.max(frame.x(step.start_seconds + step.seconds), from + 1);
    const lines = () => [step.folder, step.command, `${si(step.joules, "J")} in ${duration(step.seconds)}`];
    frame.add(
      rowName(frame, y, step.folder),
      box(from, y - 7, to, y + 7, { fill: colour(step.complete ? 0 : 5) }),
      label(to + 7, y, si(step.joules, "J"), "start", { class: "tick" }),
      tooltip(box(0, y - pitch / 2, CHART_WIDTH, y + pitch / 2, { class: "target" }), lines));
  });
  return frame.node;
}

function stepTable() {
  const show = (folder, step) => [folder, !step.complete && badge("incomplete", true)];
  return table([
    textColumn("Step", (step) => step.folder, { show }),
    textColumn("Command", (step) => step.command, { wraps: true }),
    numberColumn("Ranks", (step) => step.ranks),
    numberColumn("Nodes", (step) => step.nodes),
    numberColumn("Start", (step) => step.start_seconds, duration),
    numberColumn("Time", (step) => step.seconds, duration),
    siColumn("Energy", (step) => step.joules, "J"),
    siColumn("Counted", (step) => step.counted_joules, "J"),
    shareColumn("Share", (step) => step.counted_joules, data.job.joules),
    textColumn("Largest finding", (step) => step.finding, { wraps: true }),
  ], data.steps, { limit: 30 });
}

function stepsPage() {
  const { job, steps } = data;
  const size = `${plural(job.steps, "step")} on ${plural(job.nodes, "node")}`;
  heading(job.folder, [`${size} · started ${moment(job.started)}`, kindBadges(job)],
    tiles([
      energyTile(job),
      ["The ranks’ own", si(job.rank_joules, "J"), `${percent(job.rank_joules, job.joules)} of that`],
      timeTile(job),
      overheadTile(job),
    ]),
    billTiles(job),
    foldedWarnings(data.warnings));
  const overlap = ` The ${si(job.overlap_joules, "J")} that several steps metered is counted once.`;
  const biggest = new Set([...steps].sort((a, b) => b.joules - a.joules).slice(0, MOST_STEP_BARS));
  section("steps", "Steps", `Nothing between steps is metered.${job.overlap_joules > 0 ? overlap : ""}`,
    stepChart(steps.filter((step) => biggest.has(step))),
    biggest.size < job.steps && note(`The chart has the ${biggest.size} largest, and the table ${count(steps.length)}.`),
    stepTable());
}

stepsPage();
