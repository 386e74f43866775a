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

function energyTile(job) {
  return ["Energy", si(job.joules, "J"), `${job.energy_kind}, ${kilowattHours(job.kwh)}`];
}

function timeTile(job) {
  const name = el("abbr", { title: "Energy-delay product: energy × time" }, "EDP");
  return ["Time", duration(job.seconds), [name, ` ${si(job.energy_delay_joule_seconds, "J·s")}`]];
}

function overheadTile({ overhead }) {
  const detail = overhead.cpu_seconds ? `${duration(overhead.cpu_seconds)} of CPU time` : "not recorded";
  return ["pwrwrap’s own cost", percent(overhead.share, 1, 2), detail];
}

// Those that the user's intensity, price and PUE allow.
function billTiles(job) {
  const money = (amount) => `${amount >= 1 ? amount.toFixed(2) : threeDigits(amount)} ${job.currency ?? ""}`;
  const mass = (grams) => (grams >= 999500 ? si(grams / 1e6, "t") : si(grams, "g"));
  const entries = [
    job.pue !== null && ["With the facility", kilowattHours(job.facility_kwh), `at a PUE of ${job.pue}`],
    job.co2e_grams !== null && ["CO₂e", mass(job.co2e_grams), `at ${job.co2e_grams_per_kwh} g a kWh`],
    job.cost !== null && ["Cost", money(job.cost), `at ${job.price_per_kwh} a kWh`],
  ];
  return entries.some(isShown) && tiles(entries);
}

// A few, and the rest folded away.
function foldedWarnings(texts) {
  const rest = texts.slice(3);
  const more = el("summary", null, plural(rest.length, "more warning"));
  return [warningList(texts.slice(0, 3)), rest.length > 0 && el("details", null, more, warningList(rest))];
}
