// The first screen: the totals, and where the energy went.

const TASKS = {
  computing: ["Computation", colour(0)],
  gpu_wait: ["Waiting for the GPU", colour(6)],
  communicating: ["MPI communication", colour(1)],
  files: ["MPI file access", colour(2)],
  lifecycle: ["MPI start and end", colour(3)],
  paused: ["Paused", colour(4)],
  idle: ["Idle hardware", "var(--grey)"],
  other: ["Other processes", "var(--dark-grey)"],
};

function taskColour(task) {
  return TASKS[task] ? TASKS[task][1] : "var(--grey)";
}

function phasesOfTask(task) {
  return data.phases.filter((phase) => phase.task === task).map((phase) => phase.key);
}

function splitBar() {
  const { job } = data;
  const { idle_joules: idle, other_joules: other } = data.own_rest;
  const joules = { ...data.tasks, idle, other };
  const tasks = Object.keys(TASKS).filter((task) => joules[task] > 0);
  const share = (task) => percent(joules[task], job.own_joules);
  const frame = sketch({
    title: "Where the energy went",
    height: 26,
    legend: tasks.map((task) => [`${TASKS[task][0]} ${share(task)}`, taskColour(task)]),
  });
  let end = 0;
  const piece = (task) => {
    const [from, phases] = [end, phasesOfTask(task)];
    end += (pageWidth() * joules[task]) / job.own_joules;
    return tooltip(
      box(from, frame.top + 4, Math.max(end - 1, from + 1), frame.top + 26, {
        fill: taskColour(task),
      }),
      () => [TASKS[task][0], `${si(joules[task], "J")}, ${share(task)}`],
      phases.length > 0 && { phase: phases },
    );
  };
  frame.add(tasks.map(piece));
  return tasks.length > 0 && frame.node;
}

function mpiTile(job) {
  const points = (100 * job.mpi_joules_error) / job.rank_joules;
  const detail = `${points > 0 ? `± ${points.toFixed(1)} points, ` : ""}of the ranks’ energy`;
  return [
    "In MPI",
    percent(job.mpi_joules, job.rank_joules),
    job.mpi_joules === null ? "no MPI seen" : detail,
  ];
}

function overview() {
  const { job } = data;
  const size = `${plural(job.ranks, "rank")} on ${plural(job.nodes, "node")}`;
  const peakSpan =
    job.peak_watts === null ? "no timeline stored" : `over ${duration(job.peak_seconds)}`;
  const { mean_watts: watts } = ownFigures(job);
  heading(
    job.command,
    [`Job ${job.id} · ${size} · started ${moment(job.started)}`, kindBadges(job)],
    tiles([
      energyTile(job),
      [
        "Mean power",
        si(watts, "W"),
        job.nodes > 1
          ? `${si(watts / job.nodes, "W")} per node`
          : isShared(job)
            ? "of this job"
            : job.covers_text,
      ],
      [
        "Peak power",
        si(job.peak_watts, "W"),
        peakSpan + (isShared(job) ? ", with the others’" : ""),
      ],
      timeTile(job),
      mpiTile(job),
      overheadTile(job),
    ]),
    billTiles(job),
    live("overview", splitBar),
    scopeNote(job),
    data.outside && note(`Outside total: ${data.outside}.`),
  );
}

overview();
