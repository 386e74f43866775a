// The ledger's pages: a report of sums that a centre can publish, the top lists, and what was added.

const LEDGER_BARS = 12;

function ledgerMoney(amount) {
  if (!Number.isFinite(amount)) return ABSENT;
  const digits =
    Math.abs(amount) >= 0.1 || amount === 0
      ? amount.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 })
      : amount.toPrecision(2);
  return `${digits} ${data.currency ?? ""}`.trim();
}

function ledgerMass(grams) {
  return grams >= 999500 ? si(grams / 1e6, "t") : si(grams, "g");
}

function ledgerWattHours(kwh) {
  return si(1000 * kwh, "Wh");
}

function ledgerName(row, column) {
  return row[column.key] ?? (column.is_key ? "(none)" : "");
}

// The kinds are those of enum pw_column_kind, in its order.
function ledgerColumn(column) {
  const [{ key, title }, value] = [column, (row) => row[column.key]];
  if (key.endsWith("kwh") && !column.is_key) {
    const own = numberColumn(key === "kwh" ? "Energy" : title, value, ledgerWattHours, "kWh");
    return { ...energyColumn(own.title, value), show: own.show, unit: own.unit };
  }
  return [
    () => textColumn(title, (row) => ledgerName(row, column)),
    () => numberColumn(title, value),
    () => numberColumn(title, value, threeDigits),
    () => numberColumn(title, value, ledgerMoney, data.currency ?? ""),
    () => energyColumn(title, value),
    () => siColumn(title, value, "W"),
    () => numberColumn("CO₂e", value, ledgerMass, "g"),
    () => numberColumn(title, value, (share) => percent(share), "share"),
  ][column.kind]();
}

function ledgerPieces(row) {
  return [
    { value: 1000 * row.measured_kwh, fill: colour(0) },
    { value: 1000 * row.estimated_kwh, fill: colour(1) },
  ];
}

function ledgerLegend() {
  return data.total.estimated_kwh > 0
    ? [
        ["measured", colour(0)],
        ["estimated", colour(1)],
      ]
    : [];
}

function ledgerDetails(row) {
  return [
    `${plural(row.jobs, "job")}, ${threeDigits(row.node_hours)} node-hours`,
    row.estimated_kwh > 0 && `${ledgerWattHours(row.estimated_kwh)} estimated`,
    row.co2e_grams !== null && `${ledgerMass(row.co2e_grams)} CO₂e`,
    row.cost !== null && ledgerMoney(row.cost),
  ].filter(isShown);
}

// Days or months without a job keep their place on the axis.
function ledgerTimeline({ title, columns: [{ key, title: unit }], rows }) {
  const isByDay = key === "day";
  const numberOf = (name) =>
    isByDay ? Date.parse(name) / 864e5 : 12 * Number(name.slice(0, 4)) + Number(name.slice(5)) - 1;
  const first = numberOf(rows[0][key]);
  const nameAt = (place) =>
    isByDay
      ? new Date((first + place) * 864e5).toISOString().slice(5, 10)
      : new Date(Date.UTC(0, first + place - 1900 * 12)).toISOString().slice(0, 7);
  const frame = plot({
    title,
    x: {
      label: unit,
      min: -0.5,
      max: numberOf(lastOf(rows)[key]) - first + 0.5,
      isWhole: true,
      isTight: true,
      tickText: nameAt,
    },
    y: { label: "Energy", unit: "Wh", max: 1000 * largest(rows, (row) => row.kwh) },
    legend: ledgerLegend(),
  });
  for (const row of rows) {
    const place = numberOf(row[key]) - first;
    let top = 0;
    frame.add(
      ledgerPieces(row).map(({ value, fill }) => {
        const bottom = top;
        top += value;
        return box(frame.x(place - 0.4), frame.y(bottom), frame.x(place + 0.4), frame.y(top), {
          class: "bar",
          fill,
        });
      }),
      tooltip(
        box(frame.x(place - 0.5), frame.top, frame.x(place + 0.5), frame.bottom, {
          class: "target",
        }),
        () => [row[key], ledgerWattHours(row.kwh), ...ledgerDetails(row)],
      ),
    );
  }
  return frame.node;
}

function ledgerBars({ title, columns, rows }) {
  const nameOf = (row) =>
    columns
      .filter((column) => column.is_key)
      .map((column) => ledgerName(row, column))
      .join(", ");
  const bar = (row) => ({
    name: nameOf(row),
    value: 1000 * row.kwh,
    pieces: ledgerPieces(row),
    details: ledgerDetails(row),
  });
  return [
    barChart(
      title,
      { label: "Energy", unit: "Wh" },
      byEnergy(rows).slice(0, LEDGER_BARS).map(bar),
      ledgerLegend(),
    ),
    rows.length > LEDGER_BARS && note(`The chart has the ${LEDGER_BARS} largest.`),
  ];
}

function ledgerSection(own) {
  const { id, title, remark, rows } = own;
  const chart = () => (own.is_timeline ? ledgerTimeline(own) : rows.length > 1 && ledgerBars(own));
  const draw = () =>
    rows.length === 0
      ? note("None.")
      : [
          remark !== "" && lead(remark),
          data.total && chart(),
          table(own.columns.map(ledgerColumn), rows, { limit: own.is_timeline ? 7 : 20 }),
          own.row_count > rows.length &&
            note(
              `The first ${count(rows.length)} of ${count(own.row_count)} rows. --format csv has them all.`,
            ),
        ];
  section({ id, title, draw, order: own.is_timeline ? 0 : 1 });
}

function ledgerTiles({ total, pue }) {
  const kind =
    total.estimated_kwh > 0 ? `${percent(total.estimated_kwh, total.kwh)} estimated` : "measured";
  return (
    total.jobs > 0 &&
    tiles([
      ["Energy", ledgerWattHours(total.kwh), kind],
      ["Jobs", count(total.jobs), `${threeDigits(total.node_hours)} node-hours`],
      pue !== null && [
        "With the facility",
        ledgerWattHours(total.facility_kwh),
        `at a PUE of ${pue}`,
      ],
      total.co2e_grams !== null && [
        "CO₂e",
        ledgerMass(total.co2e_grams),
        `${threeDigits(total.co2e_grams / (total.facility_kwh ?? total.kwh))} g a kWh`,
      ],
      total.cost !== null && [
        "Cost",
        ledgerMoney(total.cost),
        `${threeDigits(total.cost / (total.facility_kwh ?? total.kwh))} a kWh`,
      ],
    ])
  );
}

function ledgerTitle() {
  const months = data.filters?.month ?? [];
  const style = new Intl.DateTimeFormat("en-US", {
    month: "long",
    year: "numeric",
    timeZone: "UTC",
  });
  const subject = {
    sum: "Energy report",
    top: "Where energy could be saved",
    add: "Runs added to the ledger",
  }[data.command];
  return (
    data.title ??
    (months.length === 1 ? `${subject}, ${style.format(new Date(months[0]))}` : subject)
  );
}

heading(
  ledgerTitle(),
  data.lines[0]?.[1] ?? "No run matches.",
  data.total && ledgerTiles(data),
  facts(data.lines.slice(1)),
  warningList(data.warnings),
);
data.tables.forEach(ledgerSection);
