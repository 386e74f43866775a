// Energy by phase and by MPI call: of the whole job, of the picked ranks or of the picked time.

const MOST_BARS = 12;

// A phase that launches kernels has their energy, but not their time.
const HAS_POWER = !data.kernels;

// The largest, as far as their bars can be seen, and any that are picked.
function charted(entries, kind = null) {
  const least = 0.001 * largest(entries, (entry) => entry.joules);
  const chosen = new Set(
    entries.filter((entry) => picked(kind).has(entry.key)).slice(0, MOST_BARS),
  );
  return entries.filter(
    (entry, index) => (index < MOST_BARS && !(entry.joules < least)) || chosen.has(entry),
  );
}

function markedName(entry) {
  return entry.assumed ? `${entry.name} *` : entry.name;
}

// A row stands for the phase of its key, or for all its `keys`.
function phaseKeys(entry) {
  return entry.keys ?? entry.key;
}

function phaseColumn(title) {
  return pickColumn(title, "phase", phaseKeys, {
    value: (entry) => entry.name,
    after: (entry) => entry.assumed && " *",
  });
}

// What the rows of phases are limited to: {rows, stretch, joules}. Shares are of those joules.
function phaseScope() {
  const stretch = phaseCurves.length > 0 && pickedStretch();
  const overheads = hasPickedRanks()
    ? []
    : ["idle", "other"]
        .map((task) => overheadRow(task, data.own_rest))
        .filter((row) => row.joules > 0);
  const rows = stretch ? phasesWithin(stretch) : [...narrowed("phase"), ...overheads];
  return {
    rows,
    stretch,
    joules: stretch || hasPickedRanks() ? sum(rows, (row) => row.joules) : data.job.own_joules,
  };
}

function scopeText({ stretch, joules }) {
  const ranks = hasPickedRanks() ? plural(rankCount(chosenRanks()), "picked rank") : "all ranks";
  if (stretch)
    return `From ${described("time")}, on all ranks${hasPickedRanks() ? ": a stretch is not known by rank" : ""}. Shares are of its ${si(joules, "J")}.`;
  const whole = selection.has("time") ? " and the whole run" : "";
  return `Over ${ranks}${whole}.${hasPickedRanks() ? ` Shares are of their ${si(joules, "J")}.` : ""}`;
}

function entryBar(entry, whole) {
  return {
    name: markedName(entry),
    value: entry.joules,
    error: entry.joules_error,
    fill: taskColour(entry.task),
    pick: phaseKeys(entry) && { phase: phaseKeys(entry) },
    details: [
      `${percent(entry.joules, whole)} of ${si(whole, "J")}`,
      entry.seconds > 0 &&
        `${duration(entry.seconds)} of ranks’ time` +
          (HAS_POWER ? `, at ${si(entry.joules / entry.seconds, "W")} per rank` : ""),
      entry.calls > 0 && plural(entry.calls, "call"),
    ],
  };
}

// Of a stretch, only the energy is known.
function energyColumns({ stretch, joules }) {
  const energy = energyColumn("Energy", (entry) => entry.joules);
  const share = shareColumn("Share", (entry) => entry.joules, joules);
  if (stretch)
    return [
      siColumn("Mean power", (entry) => entry.joules / (stretch.to - stretch.from), "W"),
      energy,
      share,
    ];
  return [
    numberColumn("Calls", (entry) => entry.calls || null),
    numberColumn("Time", (entry) => entry.seconds, duration),
    HAS_POWER && siColumn("Power per rank", (entry) => entry.joules / entry.seconds, "W"),
    energy,
    errorColumn((entry) => entry.joules_error),
    share,
  ];
}

// The chart leaves out the energy of no rank, which on a shared node would dwarf the phases.
function entriesView(title, entries, scope) {
  const own = entries.filter((entry) => !entry.isOverhead);
  const shown = charted(own, "phase");
  const tasks = Object.keys(TASKS).filter((task) => shown.some((entry) => entry.task === task));
  return [
    shown.length > 0 &&
      barChart(
        `Energy by ${title.replace("Phase", "phase")}`,
        { label: "Energy", unit: "J" },
        shown.map((entry) => entryBar(entry, scope.joules)),
        tasks.map((task) => TASKS[task]),
      ),
    table([phaseColumn(title), ...energyColumns(scope)], byEnergy(entries), { limit: 10 }),
    entries.some((entry) => entry.assumed) &&
      note("* Could not be separated from other phases: its power is largely assumed."),
  ];
}

// The phases of each call together. Their error bars add in full.
function callRows(scope) {
  const callOf = (row) => kinds.get("phase").byKey.get(row.key)?.call;
  const keys = grouped(
    data.phases.filter((phase) => phase.key),
    (phase) => phase.call,
  );
  const withKeys = (row) => ({ ...row, keys: keys.get(row.call)?.map((phase) => phase.key) });
  const others = scope.rows.filter((row) => row.isOverhead || row.isRest);
  if (!scope.stretch && !hasPickedRanks())
    return [...data.calls.map(withKeys), ...others.filter((row) => row.isOverhead)];
  const calls = [
    ...grouped(
      scope.rows.filter((row) => row.key),
      callOf,
    ),
  ].map(([call, rows]) =>
    withKeys({
      ...data.calls.find((row) => row.call === call),
      ...totalsOf(rows),
      calls: call && sum(rows, (row) => row.calls),
    }),
  );
  return [...byEnergy(calls), ...others];
}

// A gauge's reading.
function quantity(value, unit) {
  if (!Number.isFinite(value)) return ABSENT;
  if (unit === "1/s") return si(value, "/s");
  if (unit === "MHz") return si(value * 1e6, "Hz");
  if (["Hz", "W", "B/s"].includes(unit)) return si(value, unit);
  return threeDigits(value) + (unit === "%" ? unit : unit === "C" ? " °C" : ` ${unit}`);
}

// A column for each key that any phase has in that member.
function columnsOf(member, column) {
  const keys = new Set(data.phases.flatMap((phase) => Object.keys(phase[member] ?? {})));
  return [...keys].map((key) => column(key, (phase) => phase[member]?.[key]));
}

function domainChart() {
  const phases = charted(
    data.phases.filter((phase) => phase.joules_by_kind),
    "phase",
  );
  const domains = Object.keys(phases[0].joules_by_kind);
  const bar = (phase) => ({
    ...entryBar(phase, data.job.own_joules),
    pieces: domains.map((kind) => ({ value: phase.joules_by_kind[kind], fill: kindColour(kind) })),
    details: domains.map((kind) => `${kindName(kind)}: ${si(phase.joules_by_kind[kind], "J")}`),
  });
  return barChart(
    "Energy by phase and domain",
    { label: "Energy", unit: "J" },
    phases.map(bar),
    domains.map((kind) => [kindName(kind), kindColour(kind)]),
  );
}

function detailViews(scope) {
  const domains = columnsOf("joules_by_kind", (kind, joules) =>
    energyColumn(kindName(kind), joules),
  );
  const levels = columnsOf("levels", (kind, level) => {
    const { unit } = level(data.phases.find(level));
    return numberColumn(
      capitalised(kind),
      (phase) => level(phase)?.mean,
      (mean) => quantity(mean, unit),
      unit,
    );
  });
  const counters = [
    data.phases.some((phase) => phase.ipc) &&
      numberColumn("IPC", (phase) => phase.ipc, threeDigits),
    ...columnsOf("cache_hit_rates", (level, rate) =>
      numberColumn(`${level.toUpperCase()} hits`, rate, percent),
    ),
    ...columnsOf("counters", (event, value) => numberColumn(event, value)),
  ].filter(isShown);
  const idling = [
    numberColumn("Time", (phase) => phase.seconds, duration),
    numberColumn("GPUs idle for", (phase) => phase.gpu_idle?.seconds, duration),
    energyColumn("Their energy meanwhile", (phase) => phase.gpu_idle?.joules),
  ];
  const view =
    (columns, chart = () => null) =>
    () => [
      (scope.stretch || hasPickedRanks()) &&
        note("This view has all ranks and the whole run, whatever is picked."),
      chart(),
      table(
        [phaseColumn("Phase"), energyColumn("Energy", (phase) => phase.joules), ...columns],
        data.phases,
      ),
    ];
  return {
    ...(domains.length > 1 && { "By domain": view(domains, domainChart) }),
    ...(data.phases.some((phase) => phase.gpu_idle?.seconds > 0) && { "Idle GPUs": view(idling) }),
    ...(levels.length > 0 && { Gauges: view(levels) }),
    ...(counters.length > 0 && { Counters: view(counters) }),
  };
}

function drawPhases() {
  const call = data.calls.some((entry) => entry.task === "gpu_wait") ? "call" : "MPI call";
  const scope = phaseScope();
  return [
    lead(
      scopeText(scope),
      " A rank is in one phase at a time. ",
      scope.stretch ? "A stretch has no error bars of its own." : ERROR_TEXT,
    ),
    choice({
      "By phase": () => entriesView("Phase", scope.rows, scope),
      ...(data.calls.length > 1 && {
        [`By ${call}`]: () => entriesView(capitalised(call), callRows(scope), scope),
      }),
      ...detailViews(scope),
    }),
  ];
}

section({
  id: "phases",
  title: "Energy by phase",
  order: 30,
  when: data.phases.length > 0,
  follows: ["rank", "node", "time", "phase"],
  evidence: {
    "mpi-wait": () => ({ phase: phasesOfTask("communicating") }),
    "start-up": () => ({ phase: phasesOfTask("lifecycle") }),
    "gpu-starved": (finding) => ({ rank: ranksOfFinding(finding) }),
  },
  draw: drawPhases,
});
