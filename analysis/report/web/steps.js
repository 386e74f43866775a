// The page of a folder of steps.

const MOST_STEP_BARS = 30;

function stepChart(steps) {
  const frame = rowChart({
    title: "Steps over time",
    x: { label: "Time", unit: "s", max: data.job.seconds },
    names: steps.map((step) => step.folder),
    figures: steps.map((step) => si(step.joules, "J")),
    pitch: 22,
  });
  steps.forEach((step, index) => {
    const [y, from] = [frame.rowY(index), frame.x(step.start_seconds)];
    const to = Math.max(frame.x(step.start_seconds + step.seconds), from + 1);
    const lines = () => [
      step.folder,
      step.command,
      `${si(step.joules, "J")} in ${duration(step.seconds)}`,
    ];
    frame.add(
      box(from, y - 7, to, y + 7, { fill: colour(step.complete ? 0 : 5) }),
      tooltip(frame.target(index), lines),
    );
  });
  return frame.node;
}

function stepTable() {
  const show = (folder, step) => [folder, !step.complete && badge("incomplete", true)];
  return table(
    [
      textColumn("Step", (step) => step.folder, { show }),
      textColumn("Command", (step) => step.command),
      numberColumn("Ranks", (step) => step.ranks),
      numberColumn("Nodes", (step) => step.nodes),
      numberColumn("Start", (step) => step.start_seconds, duration),
      numberColumn("Time", (step) => step.seconds, duration),
      siColumn("Energy", (step) => step.joules, "J"),
      energyColumn("Counted", (step) => step.counted_joules),
      shareColumn("Share", (step) => step.counted_joules, data.job.joules),
      textColumn("Largest finding", (step) => step.finding),
    ],
    data.steps,
    { limit: 30 },
  );
}

function stepsPage() {
  const { job, steps } = data;
  const size = `${plural(job.steps, "step")} on ${plural(job.nodes, "node")}`;
  heading(
    job.folder,
    [`${size} · started ${moment(job.started)}`, kindBadges(job)],
    tiles([
      energyTile(job),
      [
        "The ranks’ own",
        si(job.rank_joules, "J"),
        `${percent(job.rank_joules, job.joules)} of that`,
      ],
      timeTile(job),
      overheadTile(job),
    ]),
    billTiles(job),
    live("warnings", () => foldedWarnings(data.warnings)),
  );
  const overlap = ` The ${si(job.overlap_joules, "J")} that several steps metered is counted once.`;
  const biggest = new Set(byEnergy(steps).slice(0, MOST_STEP_BARS));
  const draw = () => [
    lead("Nothing between steps is metered.", job.overlap_joules > 0 && overlap),
    stepChart(steps.filter((step) => biggest.has(step))),
    biggest.size < job.steps &&
      note(`The chart has the ${biggest.size} largest, and the table ${count(steps.length)}.`),
    stepTable(),
  ];
  section({ id: "steps", title: "Steps", draw });
}

stepsPage();
