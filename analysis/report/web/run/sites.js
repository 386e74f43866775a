// The lines that call MPI, and the sizes of their messages, from data.sites.

defineKind("site", { rows: data.sites?.rows ?? [] });

// A finding names its site at the start of its evidence.
function siteOfFinding(finding) {
  const isNamed = (site) => finding.evidence.startsWith(`${site.name.replace(" ", " at ")} `);
  return {
    site: data.sites.rows
      .filter(isNamed)
      .slice(0, 1)
      .map((site) => site.key),
  };
}

// Waiting is known only for all ranks together.
function showsSiteWaits() {
  return !hasPickedRanks() && data.sites.rows.some((site) => site.wait_seconds !== null);
}

function bareFunction(site) {
  return site.function.replace(/(?<=\w)\(.*/, "");
}

function siteBar(site) {
  const waiting = showsSiteWaits() ? Math.min(site.wait_joules ?? 0, site.joules) : 0;
  return {
    name: site.line || !site.module ? site.name : `${site.call} ${bareFunction(site)}`,
    value: site.joules,
    error: site.joules_error,
    pieces: [
      { value: waiting, fill: colour(5) },
      { value: site.joules - waiting, fill: site.isRest ? "var(--grey)" : colour(1) },
    ],
    pick: site.key && { site: site.key },
    details: [
      site.label,
      `${plural(site.calls, "call")} in ${duration(site.seconds)}`,
      site.messages > 0 &&
        `${si(site.bytes, "B")}, or ${si(site.bytes / site.messages, "B")} a message`,
    ],
  };
}

function siteColumns() {
  const ifAny = (site, value) => (site.messages > 0 ? value : null);
  const after = (site) =>
    picked("site").has(site.key) && site.file && el("code", null, `${site.file}:${site.line}`);
  return [
    pickColumn("Site", "site", (site) => site.key, { after }),
    textColumn("Function", (site) => (site.module ? site.function : null), {
      show: (name, site) => (name ? shortened(bareFunction(site), 48) : ABSENT),
    }),
    numberColumn("Calls", (site) => site.calls),
    siColumn("Bytes", (site) => ifAny(site, site.bytes), "B"),
    siColumn("Mean size", (site) => ifAny(site, site.bytes / site.messages), "B"),
    numberColumn("Time", (site) => site.seconds, duration),
    showsSiteWaits() && numberColumn("Waiting", (site) => site.wait_seconds, duration),
    energyColumn("Energy", (site) => site.joules),
    errorColumn((site) => site.joules_error),
    shareColumn("Share", (site) => site.joules, data.job.own_joules),
  ];
}

function sitesView() {
  const rows = narrowed("site");
  return [
    rows[0]?.joules > 0 &&
      barChart(
        "Energy by call site",
        { label: "Energy", unit: "J" },
        charted(rows, "site").map(siteBar),
        showsSiteWaits()
          ? [
              ["Waiting for a partner", colour(5)],
              ["The rest", colour(1)],
            ]
          : [],
      ),
    table(siteColumns(), rows),
    largestNote(data.sites.rows.length, data.sites.total),
  ];
}

// Those of the picked sites, or else of all.
function sizeRows() {
  const sizes = selection.has("site")
    ? pickedRows("site").flatMap((site) => site.sizes)
    : data.sites.sizes;
  return [...grouped(sizes, ([sizeClass]) => sizeClass)]
    .sort(([a], [b]) => a - b)
    .map(([sizeClass, own]) => ({
      sizeClass,
      name: data.sites.size_names[sizeClass],
      messages: sum(own, (size) => size[1]),
      bytes: sum(own, (size) => size[2]),
    }));
}

function sizesView() {
  const rows = sizeRows();
  const frame =
    rows.length > 0 &&
    rowChart({
      title: "Messages by size",
      x: {
        label: "Messages",
        max: largest(rows, (row) => row.messages),
        isWhole: true,
        tickText: (value) => si(value, "").replace(/\.0+ | /, ""),
      },
      names: rows.map((row) => row.name),
      figures: rows.map((row) => count(row.messages)),
    });
  rows.forEach((row, index) => {
    frame.add(
      box(frame.x(0), frame.rowY(index) - 8, frame.x(row.messages), frame.rowY(index) + 8, {
        class: "bar",
        fill: colour(1),
      }),
      tooltip(frame.target(index), () => [
        row.name,
        plural(row.messages, "message"),
        si(row.bytes, "B"),
      ]),
    );
  });
  return [
    note(
      `Those of ${selection.has("site") ? "the picked sites" : "all sites"}, on all ranks. `,
      "A message counts where it is sent, and again where it is received, there by the room that it has.",
    ),
    frame ? frame.node : note("There are none."),
    frame &&
      table(
        [
          textColumn("Size", (row) => row.name),
          numberColumn("Messages", (row) => row.messages),
          siColumn("Bytes", (row) => row.bytes, "B"),
        ],
        rows,
      ),
  ];
}

section({
  id: "sites",
  title: "Call sites",
  order: 32,
  when: data.sites,
  follows: ["rank", "node", "site"],
  evidence: { "small-messages": siteOfFinding },
  draw: () => [
    lead(
      "The lines that call MPI. They divide the phases of those calls. Bytes are what a call sends, or else has room for.",
    ),
    choice({
      "By site": sitesView,
      ...(data.sites.sizes.length > 0 && { "By size of message": sizesView }),
    }),
  ],
});
