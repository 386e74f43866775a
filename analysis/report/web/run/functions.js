// Functions, their source and threads, from data.source.

const THREAD_TASKS = {
  work_seconds: ["Work", colour(0)],
  mpi_seconds: ["In MPI", colour(1)],
  spin_seconds: ["Spinning in the OpenMP runtime", colour(3)],
};
const LEAST_NOTABLE_SHARE = 0.005;

const functionRows = data.source?.functions ?? [];
defineKind("function", { rows: functionRows, name: (row) => row.function });
const functionKeys = new Map(
  functionRows.map((row) => [functionId(row.function, row.module), row.key]),
);

function notableFunctions() {
  return functionRows.filter((row) => row.joules >= LEAST_NOTABLE_SHARE * data.source.joules);
}

function placeOf(row) {
  return row.file && `${row.file.split("/").pop()}:${row.line ?? "?"}`;
}

// source.shares has [function, phase, seconds, joules], with places in the page's lists.
function functionsOfPickedPhases() {
  const shares = data.source.shares.filter(([, phase]) =>
    picked("phase").has(data.phases[phase].key),
  );
  return byEnergy(
    [...grouped(shares, ([index]) => index)].map(([index, own]) => ({
      ...functionRows[index],
      seconds: sum(own, (share) => share[2]),
      joules: sum(own, (share) => share[3]),
    })),
  );
}

function functionTable() {
  const isWhole = !hasPickedRanks() && !selection.has("phase");
  const watts = (row) => (row.samples > 0 ? row.joules / row.seconds : NaN);
  const showWatts = (value, row) => `${row.fitted || !row.samples ? "" : "≈ "}${si(value, "W")}`;
  return table(
    [
      pickColumn("Function", "function", (row) => row.key, {
        value: (row) => row.function ?? row.name,
      }),
      textColumn("Module", (row) => row.module),
      notableFunctions().some(placeOf) && textColumn("Source", placeOf),
      numberColumn("Time", (row) => row.seconds, duration),
      { title: "Power", value: watts, show: showWatts, unit: "W" },
      energyColumn("Energy", (row) => row.joules),
      isWhole && errorColumn((row) => row.joules_error),
      isWhole && siColumn("With callees", (row) => row.total_joules, "J"),
      shareColumn("Share", (row) => row.joules, data.job.own_joules),
    ],
    hasPickedRanks() || isWhole ? narrowed("function") : functionsOfPickedPhases(),
  );
}

function listing(row, index) {
  const most = largest(row.lines, ([, joules]) => joules);
  const sourceLine = ([number, joules, text], at) => [
    at > 0 && number > row.lines[at - 1][0] + 1 && el("tr", null, el("td", { colspan: 3 }, "⋮")),
    el(
      "tr",
      { style: `--heat: ${joules > 0 ? 0.06 + (0.4 * joules) / most : 0}` },
      el("td", null, joules > 0 && si(joules, "J")),
      el("td", null, joules > 0 && percent(joules, row.joules)),
      el("td", null, String(number)),
      el("td", null, text),
    ),
  ];
  const save = () =>
    saveCsv(`source ${row.function}`, [["Line", "Energy (J)", "Text"], ...row.lines]);
  return folded(
    `${row.key} ${selection.has("function")}`,
    [
      el("code", null, row.function),
      ` ${si(row.joules, "J")}`,
      row.outdated && badge("edited since it was built", true),
    ],
    [
      el(
        "div",
        { class: "tools" },
        button("CSV", save, { "aria-label": `Save the source of ${row.function} as CSV` }),
      ),
      note(row.file),
      el(
        "div",
        { class: "scroll", tabindex: 0 },
        el("table", null, el("tbody", null, row.lines.map(sourceLine))),
      ),
    ],
    { isOpen: index < 2, kind: "listing" },
  );
}

function sourceListings() {
  const listed = (selection.has("function") ? pickedRows("function") : notableFunctions()).filter(
    (row) => row.lines.length > 0,
  );
  if (listed.length > 0) return listed.map(listing);
  return note(
    selection.has("function")
      ? "None is kept for what is picked."
      : "None was found for the largest functions.",
    " Build with -g, or tell pwrwrap-merge where it is with --source-map.",
  );
}

function drawFunctions() {
  const { source } = data;
  const lost = source.lost_samples > 0 ? `, and ${count(source.lost_samples)} lost` : "";
  return [
    lead(
      `From ${plural(source.samples, "sample")} at ${count(source.hz)} Hz${lost}. A frame is as wide as its energy, with all that it calls.`,
      !medium.isPrint && " Click one to zoom, and to see its callers and callees.",
    ),
    hasPickedRanks() &&
      note(
        "The table has the picked ranks, in all phases. The flame graph and the source have all ranks.",
      ),
    choice({ "By phase": () => flameGraph(true), "All phases": () => flameGraph(false) }),
    functionTable(),
    note("≈ marks a function that has no fitted power of its own, and shares its phase’s."),
    largestNote(functionRows.length, source.function_count),
    picked("function").size === 1 && neighbourTables(pickedRows("function")[0]),
    el("h3", null, "Source"),
    sourceListings(),
  ];
}

section({
  id: "functions",
  title: "Functions",
  order: 80,
  when: data.source,
  follows: ["rank", "node", "phase", "function"],
  draw: drawFunctions,
});

function drawThreads() {
  const { threads: listed, thread_count: total } = data.source;
  const threads = listed
    .filter((row) => hasRank(row.rank))
    .sort((a, b) => a.rank - b.rank || a.tid - b.tid);
  const longest = largest(threads, (row) => row.seconds);
  const bar = (_, row) =>
    el(
      "span",
      { class: "thread-time" },
      Object.entries(THREAD_TASKS).map(([key, [, fill]]) =>
        el("span", { style: `width: ${(100 * row[key]) / longest}%; background: ${fill}` }),
      ),
    );
  return [
    lead("The CPU time and energy of each."),
    legend(Object.values(THREAD_TASKS)),
    table(
      [
        rankColumn("Rank", (row) => row.rank),
        numberColumn("Thread", (row) => row.tid, String),
        textColumn("Name", (row) => row.name),
        numberColumn("Work", (row) => row.work_seconds, duration),
        numberColumn("In MPI", (row) => row.mpi_seconds, duration),
        numberColumn("Spinning", (row) => row.spin_seconds, duration),
        { title: "Time", value: (row) => row.seconds, show: bar, unit: "s" },
        energyColumn("Energy", (row) => row.joules),
        energyColumn("Spun away", (row) => row.spin_joules),
      ],
      threads,
      { limit: 16 },
    ),
    largestNote(listed.length, total),
  ];
}

section({
  id: "threads",
  title: "Threads",
  order: 88,
  when: data.source?.threads.length > 0,
  follows: ["rank", "node"],
  evidence: { "thread-imbalance": (finding) => ({ rank: ranksOfFinding(finding) }) },
  draw: drawThreads,
});
