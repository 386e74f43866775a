// Functions, their source and threads, from data.source.

// All are light enough for dark text, in either theme.
const FRAME_KINDS = {
  phase: ["Phase", "#c9d1da"],
  call: ["MPI call", colour(1)],
  code: ["Function", colour(4)],
  "parallel region": ["Parallel region", colour(2)],
  "openmp runtime": ["OpenMP runtime", colour(3)],
  "no code": ["Not code", "#8f9ba8"],
};
const THREAD_TASKS = {
  work_seconds: ["Work", colour(0)],
  mpi_seconds: ["In MPI", colour(1)],
  spin_seconds: ["Spinning in the OpenMP runtime", colour(3)],
};
const LEAST_NOTABLE_SHARE = 0.005;
const [NARROWEST_FRAME, NARROWEST_NAMED_FRAME] = [0.002, 0.025]; // of the graph's width

function phaseKind(name) {
  return /(^| > )MPI_\w+$/.test(name) ? "call" : "phase";
}

// The tree of calls, under its phases or with them all together.
function callTree(source, byPhase) {
  const node = (parent, name, module, kind, joules = 0) =>
    ({ parent, name, module, kind, joules, children: new Map() });
  const root = node(null, "All ranks", "", "phase", source.joules);
  const add = (parent, name, module, kind, joules) => {
    const key = JSON.stringify([name, module, kind]);
    if (!parent.children.has(key)) parent.children.set(key, node(parent, name, module, kind));
    parent.children.get(key).joules += joules;
    return parent.children.get(key);
  };
  const nodes = [];
  for (const frame of source.frames) {
    const [caller, joules] = [frame[0], frame[5]];
    const [phase, name, module, kind] = frame.slice(1, 5).map((number) => source.names[number]);
    const top = caller < 0 && byPhase ? add(root, phase, "", phaseKind(phase), joules) : root;
    nodes.push(add(caller < 0 ? top : nodes[caller], name, module, kind, joules));
  }
  return root;
}

// A C++ name that does not fit keeps its class and member.
function frameLabel(name, width) {
  if (7 * name.length <= width * CHART_WIDTH || !name.includes("::")) return name;
  return name.replace(/<.*>/, "").replace(/(\w)\(.*/, "$1").split("::").slice(-2).join("::");
}

// Callers are above what they call. A click shows a frame at full width.
function flameGraph(root) {
  const stage = el("div", { class: "flames" });
  const kinds = new Set();

  function frame(node, depth, left, width) {
    const place = `top: ${depth * 20}px; left: ${100 * left}%; width: ${100 * width}%`;
    const style = `${place}; --kind: ${(FRAME_KINDS[node.kind] ?? FRAME_KINDS.code)[1]}`;
    const text = el("span", { class: width < NARROWEST_NAMED_FRAME && "unseen" }, frameLabel(node.name, width));
    kinds.add(node.kind);
    return tooltip(el("button", { type: "button", style, onclick: () => draw(node) }, text),
      () => [node.name, node.module || null,
        `${si(node.joules, "J")}, ${percent(node.joules, root.joules)} of the ranks’ energy`]);
  }

  function draw(focus) {
    const frames = [];
    let rows = 0;
    const callers = [];
    for (let node = focus.parent; node; node = node.parent) callers.unshift(node);
    callers.forEach((node, depth) => frames.push(frame(node, depth, 0, 1)));
    const visit = (node, depth, left) => {
      const width = node.joules / focus.joules;
      if (!(width >= NARROWEST_FRAME)) return;
      frames.push(frame(node, depth, left, width));
      rows = Math.max(rows, depth + 1);
      for (const child of [...node.children.values()].sort((a, b) => b.joules - a.joules)) {
        visit(child, depth + 1, left);
        left += child.joules / focus.joules;
      }
    };
    visit(focus, callers.length, 0);
    stage.style.height = `${rows * 20}px`;
    stage.replaceChildren(...frames);
  }

  draw(root);
  return [legend(Object.keys(FRAME_KINDS).map((kind) => kinds.has(kind) && FRAME_KINDS[kind])), stage];
}

function notable(source) {
  return source.functions.filter((row) => row.joules >= LEAST_NOTABLE_SHARE * source.joules);
}

function placeOf(row) {
  return row.file && `${row.file.split("/").pop()}:${row.line ?? "?"}`;
}

function functionTable(source) {
  const watts = (row) => (row.samples > 0 ? row.joules / row.seconds : NaN);
  const showWatts = (value, row) => `${row.fitted || !row.samples ? "" : "≈ "}${si(value, "W")}`;
  return table([
    textColumn("Function", (row) => row.function, { wraps: true }),
    textColumn("Module", (row) => row.module),
    notable(source).some(placeOf) && textColumn("Source", placeOf),
    numberColumn("Time", (row) => row.seconds, duration),
    { title: "Power", value: watts, show: showWatts },
    siColumn("Energy", (row) => row.joules, "J"),
    siColumn("± 95%", (row) => row.joules_error, "J"),
    siColumn("With callees", (row) => row.total_joules, "J"),
    shareColumn("Share", (row) => row.joules, source.job_joules),
  ], source.functions);
}

function listing(row, index) {
  const most = largest(row.lines, ([, joules]) => joules);
  const line = ([number, joules, text], at) => [
    at > 0 && number > row.lines[at - 1][0] + 1 && el("tr", null, el("td", { colspan: 3 }, "⋮")),
    el("tr", { style: `--heat: ${joules > 0 ? 0.06 + (0.4 * joules) / most : 0}` },
      el("td", null, joules > 0 && si(joules, "J")),
      el("td", null, joules > 0 && percent(joules, row.joules)),
      el("td", null, String(number)), el("td", null, text)),
  ];
  return el("details", { class: "listing", open: index < 2 },
    el("summary", null, el("code", null, row.function), ` ${si(row.joules, "J")}`,
      row.outdated && badge("edited since it was built", true)),
    note(row.file),
    el("div", { class: "scroll" }, el("table", null, el("tbody", null, row.lines.map(line)))));
}

function threadSection(source) {
  const threads = [...source.threads].sort((a, b) => a.rank - b.rank || a.tid - b.tid);
  const longest = largest(threads, (row) => row.seconds);
  const bar = (_, row) => el("span", { class: "thread-time" },
    Object.entries(THREAD_TASKS).map(([key, [, fill]]) =>
      el("span", { style: `width: ${(100 * row[key]) / longest}%; background: ${fill}` })));
  section("threads", "Threads", "The CPU time and energy of each.",
    legend(Object.values(THREAD_TASKS)),
    table([
      numberColumn("Rank", (row) => row.rank, String),
      numberColumn("Thread", (row) => row.tid, String),
      textColumn("Name", (row) => row.name),
      numberColumn("Work", (row) => row.work_seconds, duration),
      numberColumn("In MPI", (row) => row.mpi_seconds, duration),
      numberColumn("Spinning", (row) => row.spin_seconds, duration),
      { title: "Time", value: (row) => row.seconds, show: bar },
      siColumn("Energy", (row) => row.joules, "J"),
      siColumn("Spun away", (row) => row.spin_joules, "J"),
    ], threads, { limit: 16 }),
    source.thread_count > threads.length &&
      note(`The largest ${count(threads.length)} of ${plural(source.thread_count, "thread")}.`));
}

function sourceSections() {
  const source = data.source;
  const listed = notable(source).filter((row) => row.lines.length > 0);
  const lost = source.lost_samples > 0 ? `, and ${count(source.lost_samples)} lost` : "";
  section("functions", "Functions",
    `From ${plural(source.samples, "sample")} at ${count(source.hz)} Hz${lost}. ` +
      "A frame is as wide as its energy, with all that it calls. Click one to zoom.",
    choice({
      "By phase": () => flameGraph(callTree(source, true)),
      "All phases": () => flameGraph(callTree(source, false)),
    }),
    functionTable(source),
    note("≈ marks a function that has no fitted power of its own, and shares its phase’s."),
    el("h3", null, "Source"),
    listed.length > 0 ? listed.map(listing) : note("None was found for the largest functions." +
      " Build with -g, or tell pwrwrap-merge where it is with --source-map."));
  if (source.threads.length > 0) threadSection(source);
}
