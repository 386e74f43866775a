// Time and energy over clocks and power caps: predicted for one run, or fitted to several.

function settingName({ cap_watts: cap, mhz, speed }) {
  if (cap !== null) return `Cap of ${count(cap)} W`;
  return mhz === null ? `${percent(speed, 1, 0)} of the clock` : si(1e6 * mhz, "Hz");
}

// Each as a change from the present setting.
function settingRows(prediction, settings) {
  const { present, best, best_cap: bestCap } = prediction;
  const isSame = (a, b) => a !== null && a.speed === b.speed && a.cap_watts === b.cap_watts;
  const change = (setting, key) =>
    setting[key] === null
      ? { value: NaN, error: NaN }
      : { value: setting[key] / present[key] - 1, error: setting[`${key}_error`] / present[key] };
  return settings.map((setting) => ({
    ...setting,
    name: settingName(setting),
    time: change(setting, "seconds"),
    energy: change(setting, "joules"),
    isBest: isSame(best, setting) || isSame(bestCap, setting),
  }));
}

function settingAxis(rows) {
  if (rows[0].cap_watts !== null)
    return { label: "Power cap", unit: "W", of: (row) => row.cap_watts };
  if (rows[0].mhz === null)
    return { label: "Share of the present clock", unit: "%", of: (row) => 100 * row.speed };
  return { label: "Clock", unit: "Hz", of: (row) => 1e6 * row.mhz };
}

function settingCurve(frame, axis, rows, key, fill) {
  const corner = (side) => (row) =>
    `${frame.x(axis.of(row))},${frame.y(100 * (row[key].value + side * row[key].error))}`;
  const outline = [...rows.map(corner(1)), ...rows.map(corner(-1)).reverse()];
  return [
    svg("polygon", { points: outline.join(" "), fill, "fill-opacity": 0.15 }),
    svg("polyline", {
      points: rows.map(corner(0)).join(" "),
      fill: "none",
      stroke: fill,
      "stroke-width": 2,
    }),
  ];
}

function settingsChart(prediction, rows) {
  const axis = settingAxis(rows);
  const curves = [
    ["time", "Time", colour(1)],
    ["energy", "Energy", colour(0)],
  ].filter(([key]) => Number.isFinite(rows[0][key].value));
  const ends = curves.flatMap(([key]) =>
    rows.flatMap((row) => [-1, 1].map((side) => 100 * (row[key].value + side * row[key].error))),
  );
  const frame = plot({
    title: `Time and energy over the ${prediction.device.toUpperCase()}’s ${rows[0].cap_watts === null ? "clock" : "cap"}`,
    x: { ...axis, min: smallest(rows, axis.of), max: largest(rows, axis.of), isTight: true },
    y: {
      label: "Change",
      unit: "%",
      min: Math.min(smallest(ends), 0),
      max: Math.max(largest(ends), Math.min(prediction.slowdown_percent, 100)),
    },
    legend: curves.map(([, name, fill]) => [name, fill]),
  });
  frame.add(curves.map(([key, , fill]) => settingCurve(frame, axis, rows, key, fill)));
  if (prediction.slowdown_percent <= 100)
    addLevel(frame, prediction.slowdown_percent, `${prediction.slowdown_percent}% more time`);
  const [key, , fill] = lastOf(curves);
  frame.add(
    rows.map((row) => {
      const centre = { cx: frame.x(axis.of(row)), cy: frame.y(100 * row[key].value) };
      const lines = () => [
        row.name,
        ...curves.map(
          ([own, name]) =>
            `${name} ${signedPercent(row[own].value)} ± ${(100 * row[own].error).toFixed(1)} points`,
        ),
      ];
      return [
        row.isBest &&
          svg("circle", { class: "best", ...centre, r: 9, fill: "none", stroke: "var(--ink)" }),
        svg("circle", { ...centre, r: 3.5, fill }),
        tooltip(svg("circle", { class: "target", ...centre, r: 12 }), lines),
      ];
    }),
  );
  return frame.node;
}

function settingsView(prediction, settings) {
  const rows = settingRows(prediction, settings);
  return [
    rows.length > 1 && settingsChart(prediction, rows),
    table(
      [
        textColumn("Setting", (row) => row.name),
        numberColumn("Time", (row) => row.seconds, duration),
        errorColumn((row) => row.seconds_error, duration, "s"),
        numberColumn("Change in time", (row) => row.time.value, signedPercent),
        siColumn("Energy", (row) => row.joules, "J"),
        errorColumn((row) => row.joules_error),
        numberColumn("Change in energy", (row) => row.energy.value, signedPercent),
        rows[0].slurm_option !== null && textColumn("With srun", (row) => row.slurm_option),
        textColumn("Remarks", (row) => (row.isBest ? "least energy in the time allowed" : "")),
      ],
      rows,
    ),
  ];
}

// The advice of each, and a choice of their curves.
function drawPredictions(predictions) {
  const nameOf = (prediction) => prediction.device.toUpperCase();
  const views = predictions.flatMap((prediction) =>
    [
      ["clock", prediction.frequencies],
      ["cap", prediction.caps],
    ]
      .filter(([, settings]) => settings.length > 0)
      .map(([what, settings]) => [
        `${nameOf(prediction)} ${what}`,
        () => settingsView(prediction, settings),
      ]),
  );
  return [
    predictions.map((prediction) =>
      lead(el("b", null, `${nameOf(prediction)}: `), `${prediction.text.replaceAll("+-", "±")}.`),
    ),
    views.length > 0 && choice(Object.fromEntries(views)),
  ];
}
