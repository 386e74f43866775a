// The flame graph, and a function's callers and callees, from the frames of data.source.

// All are light enough for dark text, in either theme.
const FRAME_KINDS = {
  phase: ["Phase", "#c9d1da"],
  call: ["MPI call", colour(1)],
  code: ["Function", colour(4)],
  "parallel region": ["Parallel region", colour(2)],
  "openmp runtime": ["OpenMP runtime", colour(3)],
  "no code": ["Not code", "#8f9ba8"],
};
const [FRAME_HEIGHT, NARROWEST_FRAME, NARROWEST_NAMED_FRAME, FRAME_LETTER_WIDTH] = [20, 2, 27, 7]; // pixels

function phaseKind(name) {
  return /(^| > )MPI_\w+$/.test(name) ? "call" : "phase";
}

function functionId(name, module) {
  return JSON.stringify([name, module || ""]);
}

// The tree of calls in the picked phases, under those or with them all together.
function callTree(byPhase) {
  const { frames, names, joules: total } = data.source;
  const node = (parent, name, module, kind, joules = 0) => ({
    parent,
    name,
    module,
    kind,
    joules,
    id: functionId(name, module),
    children: new Map(),
  });
  const root = selection.has("phase")
    ? node(
        null,
        "The picked phases",
        "",
        "phase",
        sum(pickedRows("phase"), (phase) => phase.joules),
      )
    : node(null, "All ranks", "", "phase", total);
  const add = (parent, name, module, kind, joules) => {
    const key = JSON.stringify([name, module, kind]);
    if (!parent.children.has(key)) parent.children.set(key, node(parent, name, module, kind));
    parent.children.get(key).joules += joules;
    return parent.children.get(key);
  };
  const nodes = [];
  for (const frame of frames) {
    const [caller, joules] = [frame[0], frame[5]];
    const [phase, name, module, kind] = frame.slice(1, 5).map((number) => names[number]);
    const top = () =>
      hasPhase(phase) && (byPhase ? add(root, phase, "", phaseKind(phase), joules) : root);
    const parent = caller < 0 ? top() : nodes[caller];
    nodes.push(parent && add(parent, name, module, kind, joules));
  }
  return root;
}

function withoutTemplates(name) {
  const simpler = name.replace(/<[^<>]*>/g, "");
  return simpler === name ? name : withoutTemplates(simpler);
}

// A C++ name that does not fit keeps its class and member.
function frameLabel(name, width) {
  const room = Math.floor((width - 6) / FRAME_LETTER_WIDTH);
  const short =
    name.length <= room || !name.includes("::")
      ? name
      : withoutTemplates(name)
          .replace(/(\w)\(.*/, "$1")
          .split("::")
          .slice(-2)
          .join("::");
  return short.length > room ? `${[...short].slice(0, room - 1).join("")}…` : short;
}

// Each {node, depth, left, width}, with the frame at `path` and its callers at full width.
function layOutFrames(root, path) {
  const frames = [];
  let focus = root;
  for (const key of path) {
    if (!focus.children.has(key)) break;
    frames.push({ node: focus, depth: frames.length, left: 0, width: pageWidth() });
    focus = focus.children.get(key);
  }
  const visit = (node, depth, start) => {
    const width = (pageWidth() * node.joules) / focus.joules;
    if (!(width >= NARROWEST_FRAME)) return;
    frames.push({ node, depth, left: start, width });
    let left = start;
    for (const child of byEnergy([...node.children.values()])) {
      visit(child, depth + 1, left);
      left += (pageWidth() * child.joules) / focus.joules;
    }
  };
  visit(focus, frames.length, 0);
  return frames;
}

function pathOf(node) {
  return node.parent
    ? [...pathOf(node.parent), JSON.stringify([node.name, node.module, node.kind])]
    : [];
}

// Callers are above what they call. A click shows a frame at full width, and picks its function.
function flameGraph(byPhase) {
  const [state, again] = [remembered("flames", { path: [] }), redrawer()];
  const frames = layOutFrames(callTree(byPhase), state.path);
  const graph = sketch({
    title: "Flame graph",
    height:
      6 +
      FRAME_HEIGHT *
        (1 +
          Math.max(
            largest(frames, ({ depth }) => depth),
            0,
          )),
    legend: Object.keys(FRAME_KINDS).map(
      (kind) => frames.some(({ node }) => node.kind === kind) && FRAME_KINDS[kind],
    ),
  });
  graph.node.classList.add("flames");
  for (const { node, depth, left, width } of frames) {
    const [y, key] = [graph.top + 6 + depth * FRAME_HEIGHT, functionKeys.get(node.id)];
    const zoom = () => {
      state.path = pathOf(node);
      select({ function: key });
      again();
    };
    const lines = () => [
      node.name,
      node.module || null,
      `${si(node.joules, "J")}, ${percent(node.joules, data.job.own_joules)} of the job`,
    ];
    const paint = {
      fill: (FRAME_KINDS[node.kind] ?? FRAME_KINDS.code)[1],
      rx: 2,
      class: picked("function").has(key) && "picked",
    };
    graph.add(
      tooltip(box(left, y, left + width - 1, y + FRAME_HEIGHT - 1, paint), lines, zoom),
      width >= NARROWEST_NAMED_FRAME &&
        label(left + 4, y + FRAME_HEIGHT / 2, frameLabel(node.name, width), "start", {
          class: "inset",
        }),
    );
  }
  return graph.node;
}

// Rows of {name, key, joules}: through whom the function's energy came, and where it went. Under
// recursion, the outermost call counts for its callers.
function neighboursOf(row) {
  const id = functionId(row.function, row.module);
  const [callers, callees] = [[], []];
  const visit = (node, isInside) => {
    const isOwn = node.id === id;
    if (isOwn && !isInside) callers.push({ node: node.parent, joules: node.joules });
    if (!isOwn && node.parent?.id === id) callees.push({ node, joules: node.joules });
    for (const child of node.children.values()) visit(child, isInside || isOwn);
  };
  visit(callTree(false), false);
  const rows = (calls) =>
    byEnergy(
      [...grouped(calls, ({ node }) => node.id)].map(([other, own]) => ({
        name: own[0].node.parent ? own[0].node.name : "(no caller seen)",
        key: functionKeys.get(other),
        joules: sum(own, (call) => call.joules),
      })),
    );
  return { callers: rows(callers), callees: rows(callees) };
}

function neighbourTables(row) {
  const { callers, callees } = neighboursOf(row);
  const list = (title, rows) =>
    el(
      "div",
      { class: title.toLowerCase() },
      rows.length === 0
        ? note(`${title}: none among the frames of this page.`)
        : table(
            [
              pickColumn(title, "function", (each) => each.key, { value: (each) => each.name }),
              energyColumn("Energy", (each) => each.joules),
              shareColumn(
                "Share",
                (each) => each.joules,
                sum(callers, (each) => each.joules),
              ),
            ],
            rows,
            { limit: 8 },
          ),
    );
  return [
    el("h3", null, "Callers and callees of ", el("code", null, row.function)),
    note(
      "With all that they call, on all ranks. Shares are of the function’s energy with its callees.",
    ),
    el("div", { class: "neighbours" }, list("Callers", callers), list("Callees", callees)),
  ];
}
