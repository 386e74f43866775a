// The meters and gauges, and the run's provenance.

function domainTable() {
  const hasNode = nodeTest();
  return [
    table(
      [
        pickColumn("Node", "node", (domain) => domain.node),
        textColumn("Domain", (domain) => domain.name),
        textColumn("Source", (domain) => domain.source),
        siColumn("Energy", (domain) => domain.joules, "J"),
        siColumn("Idle", (domain) => domain.idle_joules, "J"),
        textColumn("Model", (domain) => domain.model),
        numberColumn("Explains", (domain) => domain.fit?.explained, percent),
        numberColumn("Misfit", (domain) => domain.fit?.misfit, percent),
        data.check &&
          numberColumn("Held-out error", (domain) => domain.fit?.held_out_error, percent),
        data.domains.rows.some((domain) => domain.remarks) &&
          textColumn("Remarks", (domain) => domain.remarks || null),
      ],
      data.domains.rows.filter((domain) => hasNode(domain.node)),
      { limit: 6 },
    ),
    extremesNote(data.domains.rows.length, data.domains.total, "energy"),
  ];
}

function gaugeTable() {
  const [{ rows, total }, hasNode] = [data.gauges, nodeTest()];
  const column = (key) => ({
    title: capitalised(key),
    value: (gauge) => gauge[key],
    show: (value, gauge) => quantity(value, gauge.unit),
  });
  return [
    table(
      [
        pickColumn("Node", "node", (gauge) => gauge.node),
        textColumn("Gauge", (gauge) => gauge.name),
        ...["mean", "lowest", "highest", "limit"].map(column),
        textColumn("Unit", (gauge) => gauge.unit, { isSavedOnly: true }),
      ],
      rows.filter((gauge) => hasNode(gauge.node)),
    ),
    rows.length < total && note(`The first ${count(rows.length)} of ${count(total)}.`),
  ];
}

function sourceTable() {
  const why = (source) => [source.reason, source.remedy].filter(isShown).join("; ") || null;
  return table(
    [
      textColumn("Source", (source) => source.name),
      textColumn("Used", (source) => (source.used ? "yes" : "no")),
      numberColumn("Nodes", (source) => source.nodes),
      textColumn("Unavailable because", why),
    ],
    data.sources,
  );
}

section({
  id: "meters",
  title: "Meters",
  order: 100,
  follows: ["rank", "node"],
  evidence: Object.fromEntries(
    ["idle-gpus", "power-throttling", "thermal-throttling"].map((kind) => [
      kind,
      (finding) => nodesOfFinding(finding),
    ]),
  ),
  draw: () =>
    choice({
      Domains: domainTable,
      ...(data.gauges.total > 0 && { Gauges: gaugeTable }),
      ...(data.sources.length > 0 && { Sources: sourceTable }),
    }),
});

function drawProvenance() {
  const { job } = data;
  const distinct = (key) =>
    [...new Set(nodeRows.map((node) => node[key]))].filter(isShown).join(", ");
  const { overhead } = job;
  return facts([
    ["Command", el("code", null, job.command)],
    ["Job", job.id],
    ["Started", job.started],
    ...Object.entries(job.tags).map(([key, value]) => ["Tag", `${key} = ${value}`]),
    ["Launcher", job.launcher],
    ["MPI", job.mpi_library],
    ["Processor", distinct("cpu_model")],
    ["Governor", distinct("governor")],
    ["Energy", job.energy_kind],
    ["It covers", job.covers_text],
    ["Outside total", data.outside],
    ["Model", data.model],
    ["Its version", String(job.model_version)],
    ["Its check", data.check],
    ...data.events.map(
      (event) => !event.counted && ["Absent counter", `${event.name}: ${event.reason}`],
    ),
    ["pwrwrap", job.pwrwrap_version],
    [
      "Its recorders",
      overhead.recorder_cpu_seconds && `${duration(overhead.recorder_cpu_seconds)} of CPU time`,
    ],
    [
      "Its timing of calls",
      overhead.interposer_seconds && `about ${duration(overhead.interposer_seconds)}`,
    ],
  ]);
}

section({ id: "provenance", title: "Provenance", order: 110, draw: drawProvenance });
