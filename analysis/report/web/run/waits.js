// Who waits for whom, from data.waits; and file I/O and sleep, from data.io.

const WAIT_KINDS = {
  "late-sender": ["Late sender", colour(5)],
  "late-receiver": ["Late receiver", colour(2)],
  "late-arrival": ["Late arrival", colour(0)],
};

const IO_KINDS = { "file-io": ["File I/O", colour(3)], sleep: ["Sleep", "var(--grey)"] };

function legendOf(styles, rows) {
  return Object.keys(styles)
    .filter((kind) => rows.some((row) => row.kind === kind))
    .map((kind) => styles[kind]);
}

function waitingSiteKey(cause) {
  return data.sites?.rows[cause.site]?.key;
}

function lateRankText(cause) {
  return cause.rank === null ? "other ranks" : `rank ${cause.rank}`;
}

function pickedCauses() {
  return data.waits.causes.rows.filter(
    (cause) =>
      (!selection.has("site") || picked("site").has(waitingSiteKey(cause))) &&
      (!hasPickedRanks() || (cause.rank !== null && hasRank(cause.rank))),
  );
}

function causeBar(cause) {
  return {
    name: `${cause.site_name} for ${lateRankText(cause)}`,
    value: cause.joules,
    fill: WAIT_KINDS[cause.kind]?.[1],
    pick: waitingSiteKey(cause) && { site: waitingSiteKey(cause) },
    details: [
      `${duration(cause.seconds)} of waiting`,
      cause.phase &&
        `${capitalised(lateRankText(cause))} in ${cause.phase}${cause.function ? `, ${cause.function}` : ""}`,
      cause.next_call && `Its next call: ${cause.next_call}`,
    ],
  };
}

function causesView() {
  const rows = byEnergy(pickedCauses());
  const shown = charted(rows);
  return [
    hasPickedRanks() && note("The waiting that the picked ranks cause."),
    rows[0]?.joules > 0 &&
      barChart(
        "Energy of waiting, by cause",
        { label: "Energy", unit: "J" },
        shown.map(causeBar),
        legendOf(WAIT_KINDS, shown),
      ),
    table(
      [
        pickColumn("Site", "site", waitingSiteKey, { value: (cause) => cause.site_name }),
        textColumn("Kind", (cause) => WAIT_KINDS[cause.kind]?.[0] ?? cause.kind),
        pickColumn("Late rank", "rank", (cause) => cause.rank),
        textColumn(
          "It was in",
          (cause) => cause.phase + (cause.function ? `: ${shortened(cause.function, 40)}` : ""),
        ),
        textColumn("Its next call", (cause) => cause.next_call),
        numberColumn("Time", (cause) => cause.seconds, duration),
        energyColumn("Energy", (cause) => cause.joules),
        shareColumn("Share", (cause) => cause.joules, data.job.own_joules),
      ],
      rows,
    ),
    largestNote(data.waits.causes.rows.length, data.waits.causes.total),
  ];
}

function lateRanksView() {
  const rows = data.waits.ranks.rows.filter((row) => hasRank(row.rank));
  const bar = (row) => ({
    name: `Rank ${row.rank}`,
    value: row.caused_joules,
    fill: colour(5),
    pick: { rank: row.rank },
    details: [
      `Others wait ${duration(row.caused_seconds)} for it`,
      `It waits ${duration(row.seconds)} itself`,
    ],
  });
  return [
    selection.has("site") && note("This view has all sites, whatever is picked."),
    rows[0]?.caused_joules > 0 &&
      barChart(
        "Energy of waiting, by the rank that causes it",
        { label: "Energy", unit: "J" },
        rows.slice(0, MOST_BARS).map(bar),
      ),
    table(
      [
        pickColumn("Rank", "rank", (row) => row.rank),
        numberColumn("Makes others wait", (row) => row.caused_seconds, duration),
        energyColumn("Their energy", (row) => row.caused_joules),
        numberColumn("Waits itself", (row) => row.seconds, duration),
        energyColumn("Its energy", (row) => row.joules),
      ],
      rows,
    ),
    largestNote(data.waits.ranks.rows.length, data.waits.ranks.total),
  ];
}

function siteOfLateness(finding) {
  const isNamed = (site) =>
    ["call", "function", "file", "line", "module"].every((key) => site[key] === finding[key]);
  return { site: (data.sites?.rows ?? []).filter(isNamed).map((site) => site.key) };
}

section({
  id: "waits",
  title: "Who waits for whom",
  order: 34,
  when: data.waits,
  follows: ["rank", "node", "site"],
  evidence: Object.fromEntries(Object.keys(WAIT_KINDS).map((kind) => [kind, siteOfLateness])),
  draw: () => [
    lead(
      `Ranks wait ${duration(data.waits.seconds)} for a partner, which takes ${si(data.waits.joules, "J")} of the energy of their calls. `,
      "If the late rank is itself waiting, the cause is the rank at the end of that chain.",
    ),
    choice({ "By cause": causesView, "By late rank": lateRanksView }),
    note(`From ${data.waits.sampled}.`),
  ],
});

function ioBar(row) {
  return {
    name: row.name,
    value: row.seconds,
    fill: IO_KINDS[row.kind]?.[1],
    details: [
      `${plural(row.calls, "call")}, ${si(row.joules, "J")}`,
      row.bytes > 0 && `${si(row.bytes, "B")}`,
    ],
  };
}

function ioView(title, { rows, total }, ...columns) {
  const shown = [...rows]
    .sort((a, b) => b.seconds - a.seconds)
    .slice(0, MOST_BARS)
    .filter((row) => row.seconds > 0);
  return [
    shown.length > 0 &&
      barChart(
        `Time by ${title.toLowerCase()}`,
        { label: "Time of all ranks", unit: "s" },
        shown.map(ioBar),
        legendOf(IO_KINDS, shown),
      ),
    table(
      [
        textColumn(title, (row) => row.name),
        ...columns,
        numberColumn("Calls", (row) => row.calls),
        siColumn("Read", (row) => row.bytes_read || null, "B"),
        siColumn("Written", (row) => row.bytes_written || null, "B"),
        numberColumn("Time", (row) => row.seconds, duration),
        energyColumn("Energy", (row) => row.joules),
        errorColumn((row) => row.joules_error),
      ],
      rows,
    ),
    largestNote(rows.length, total),
  ];
}

section({
  id: "io",
  title: "File I/O and sleep",
  order: 36,
  when: data.io,
  evidence: { "serial-io": () => ({}) },
  draw: () => [
    lead("Outside MPI, over all ranks. They are parts of the phases, whose figures include them."),
    choice({
      "By line": () =>
        ioView(
          "Line",
          data.io.places,
          numberColumn("Ranks", (row) => row.rank_count),
          pickColumn("Longest on rank", "rank", (row) => row.longest_rank),
        ),
      "By phase": () => ioView("Phase", data.io.parts),
    }),
  ],
});
