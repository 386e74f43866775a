// The program and its libraries, from data.modules.

const MODULE_DETAILS = {
  lines: "functions and lines",
  names: "function names",
  offsets: "offsets only",
};

function drawModules() {
  const { rows, total } = data.modules;
  const bar = (row) => ({
    name: row.module,
    value: row.joules,
    error: row.joules_error,
    fill: colour(row.kind === "code" ? 4 : 7),
  });
  return [
    lead("The energy of the program’s own code and of each library, over all threads."),
    barChart("Energy by module", { label: "Energy", unit: "J" }, charted(rows).map(bar)),
    table(
      [
        textColumn("Module", (row) => row.module),
        textColumn("Known", (row) => MODULE_DETAILS[row.detail]),
        numberColumn("Time", (row) => row.seconds, duration),
        energyColumn("Energy", (row) => row.joules),
        errorColumn((row) => row.joules_error),
        siColumn("With callees", (row) => row.total_joules, "J"),
        shareColumn("Share", (row) => row.joules, data.job.own_joules),
      ],
      rows,
    ),
    largestNote(rows.length, total),
  ];
}

section({ id: "modules", title: "Modules", order: 82, when: data.modules, draw: drawModules });
