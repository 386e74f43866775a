// The large figures at the top, which a run and a folder of steps have alike.

function kindBadges(job) {
  const kind = job.energy_kind === "mixed" ? "partly estimated" : job.energy_kind;
  return [
    badge(job.outside_scale ? `${kind}, scaled to an outside total` : kind, kind !== "measured"),
    !job.complete && badge("incomplete", true),
  ];
}

function kilowattHours(kwh) {
  return Number.isFinite(kwh) && kwh < 0.01 ? si(kwh * 1000, "Wh") : `${threeDigits(kwh)} kWh`;
}

function isShared(job) {
  return job.shared_nodes > 0;
}

// Where others shared its nodes, the large figures are the job's own.
function ownFigures(job) {
  return isShared(job) ? { ...job, ...job.own, joules: job.own_joules } : job;
}

function energyTile(job) {
  const { joules, kwh } = ownFigures(job);
  const error = job.own_joules_error > 0 ? `± ${si(job.own_joules_error, "J")}, ` : "";
  const detail = isShared(job)
    ? `of ${si(job.joules, "J")} on shared nodes`
    : `${job.energy_kind}, ${kilowattHours(kwh)}`;
  return [isShared(job) ? "The job’s own energy" : "Energy", si(joules, "J"), error + detail];
}

function scopeNote(job) {
  const shared =
    ` Others shared ${job.nodes > 1 ? `${count(job.shared_nodes)} of the nodes` : "the node"}, so there only` +
    ` the ranks count as the job’s. Shares are of the job’s ${si(job.own_joules, "J")}.`;
  return job.covers_text && note(`The figures cover ${job.covers_text}.`, isShared(job) && shared);
}

function timeTile(job) {
  return [
    "Time",
    duration(job.seconds),
    `energy × time ${si(ownFigures(job).energy_delay_joule_seconds, "J·s")}`,
  ];
}

function overheadTile({ overhead }) {
  const detail = overhead.cpu_seconds
    ? `${duration(overhead.cpu_seconds)} of CPU time`
    : "not recorded";
  return ["pwrwrap’s own cost", percent(overhead.share, 1, 2), detail];
}

// Those that the user's intensity, price and PUE allow.
function billTiles(whole) {
  const job = ownFigures(whole);
  const money = (amount) =>
    `${amount >= 1 ? amount.toFixed(2) : threeDigits(amount)} ${job.currency ?? ""}`;
  const mass = (grams) => (grams >= 999500 ? si(grams / 1e6, "t") : si(grams, "g"));
  const entries = [
    job.pue !== null && [
      "With the facility",
      kilowattHours(job.facility_kwh),
      `at a PUE of ${job.pue}`,
    ],
    job.co2e_grams !== null && [
      "CO₂e",
      mass(job.co2e_grams),
      `at ${job.co2e_grams_per_kwh} g a kWh`,
    ],
    job.cost !== null && ["Cost", money(job.cost), `at ${job.price_per_kwh} a kWh`],
  ];
  return entries.some(isShown) && tiles(entries);
}

// A few, and the rest folded away.
function foldedWarnings(texts) {
  const rest = texts.slice(3);
  return [
    warningList(texts.slice(0, 3)),
    rest.length > 0 && folded("warnings", plural(rest.length, "more warning"), warningList(rest)),
  ];
}
