// The nodes, and those that draw more or less than their peers.

const MOST_NAMED_OUTLIERS = 12;

function againstPeers(node) {
  return node.peer_watts ? node.own_watts / node.peer_watts - 1 : null;
}

// Outliers differ in shape as well as in colour.
function nodeMark(frame, node, radius, isIncluded) {
  const [x, y] = [frame.x(node.index), frame.y(node.own_watts)];
  const fill = node.peer_watts ? colour(0) : "var(--paper)";
  const tip = node.outlier === "high" ? -6 : 6;
  const mark = node.outlier
    ? svg("path", { class: "outlier", d: `M${x} ${y + tip}l6 ${-1.7 * tip}h-12z`, fill: colour(5) })
    : svg("circle", { cx: x, cy: y, r: radius, fill, stroke: colour(0) });
  return tooltip(
    filled(mark, { opacity: !isIncluded && 0.25 }, []),
    () => [
      node.name,
      `${si(node.own_watts, "W")} with ${plural(node.rank_count, "rank")}`,
      node.peer_watts && `${signedPercent(againstPeers(node))} against its peers`,
    ],
    { node: node.name },
  );
}

function nodeChart(hasNode) {
  const { total } = data.nodes;
  const nodes = nodeRows.filter((node) => node.own_watts !== null);
  const [low, high] = [smallest, largest].map((extreme) =>
    extreme(nodes, (node) => node.own_watts),
  );
  const margin = Math.max(0.12 * (high - low), 0.03 * high);
  const tickText = (index) =>
    total <= 12 ? fitted(nodeRows[index].name, isNarrow() ? 52 : 76) : count(index);
  const frame = plot({
    title: "Mean power by node",
    x: { label: "Node", min: -0.5, max: total - 0.5, isWhole: true, isTight: true, tickText },
    y: {
      label: "Own power",
      unit: "W",
      min: Math.max(low - margin, 0),
      max: high + margin,
      isTight: true,
    },
    height: 240,
    rightMargin: roomForLevel(),
    onRange: (from, to) =>
      select({
        node: nodes.filter(({ index }) => index >= from && index <= to).map((node) => node.name),
      }),
  });
  const medians = nodes
    .map((node) => node.peer_watts)
    .filter(isShown)
    .sort((a, b) => a - b);
  const median = medians[medians.length >> 1];
  frame.add(nodes.map((node) => nodeMark(frame, node, total > 300 ? 1.5 : 4, hasNode(node.name))));
  if (median) addLevel(frame, median, `median ${si(median, "W")}`);
  const outliers = nodes.filter((node) => node.outlier);
  for (const node of outliers.length <= MOST_NAMED_OUTLIERS ? outliers : []) {
    const [x, side] = [frame.x(node.index), node.index < total / 2 ? 1 : -1];
    frame.add(
      label(
        x + 10 * side,
        frame.y(node.own_watts),
        shortened(node.name, 14),
        side > 0 ? "start" : "end",
      ),
    );
  }
  return frame.node;
}

// What each node's ranks spent in the picked part.
function nodePartColumn(part) {
  const ranksOn = grouped(selection.has("rank") ? chosenRanks() : rankRows, (row) => row.node);
  return energyColumn(`In ${part.name}`, (node) =>
    sum(ranksOn.get(node.name) ?? [], (row) => part.figures.joules[row.index]),
  );
}

function nodeTable(hasNode, part) {
  const after = (node) => node.outlier && badge(node.outlier, true);
  const byDeviation = (a, b) => Math.abs(againstPeers(b)) - Math.abs(againstPeers(a));
  return table(
    [
      pickColumn("Node", "node", (node) => node.name, { after }),
      numberColumn("Ranks", (node) => node.rank_count),
      numberColumn("CPUs", (node) => node.cpu_count),
      numberColumn("Time", (node) => node.seconds, duration),
      part?.figures && nodePartColumn(part),
      energyColumn("Energy", (node) => node.joules),
      energyColumn("Idle", (node) => node.idle_joules),
      energyColumn("Other processes", (node) => node.other_joules),
      siColumn("Own power", (node) => node.own_watts, "W"),
      data.nodes.total > 1 && numberColumn("Against peers", againstPeers, signedPercent),
    ],
    nodeRows.filter((node) => !selection.has("rank") || hasNode(node.name)).sort(byDeviation),
    { limit: 6 },
  );
}

function drawNodes() {
  const [{ total }, hasNode, part] = [data.nodes, nodeTest(), pickedPart()];
  return [
    total > 1 &&
      lead(
        "Own power leaves out other processes. Peers have the same processor and number of ranks;",
        " triangles are far from theirs, and hollow dots have none.",
      ),
    total > 1 && nodeChart(hasNode),
    nodeTable(hasNode, part),
    selection.has("rank") && total > 1 && note("The table has the nodes of the picked ranks."),
    missingPartNote(part),
    extremesNote(nodeRows.length, total, "power"),
  ];
}

function nodesOfFinding(finding) {
  return { node: finding.nodes };
}

section({
  id: "nodes",
  title: "Nodes",
  order: 60,
  when: data.nodes.total > 0,
  follows: ["rank", "node", ...PART_KINDS],
  evidence: { "hungry-node": nodesOfFinding, "idle-cores": nodesOfFinding },
  draw: drawNodes,
});
