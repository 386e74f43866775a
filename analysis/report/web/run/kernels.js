// GPU kernels, and the regions that launched them, from data.kernels.

const KERNEL_KINDS = {
  kernel: ["Kernel", colour(0)],
  copy: ["Copy", colour(1)],
  memset: ["Memset", colour(2)],
  pooled: ["Others, pooled", "var(--grey)"],
};

defineKind("kernel", {
  rows: data.kernels?.rows ?? [],
  name: (kernel) => kernel.label,
});

function kernelBar(kernel) {
  return {
    name: kernel.chart_label ?? kernel.name,
    value: kernel.joules,
    error: kernel.joules_error,
    fill: (KERNEL_KINDS[kernel.isRest ? "pooled" : kernel.kind] ?? KERNEL_KINDS.kernel)[1],
    pick: kernel.key && { kernel: kernel.key },
    details: [
      `${duration(kernel.seconds)} at ${si(kernel.joules / kernel.seconds, "W")}`,
      kernel.chart_label && kernel.name !== kernel.chart_label && kernel.name,
    ],
  };
}

// A shortened name shows in whole while it is picked.
function kernelColumn(kernelOf) {
  const after = (row) => {
    const { name, key, label: short, separated } = kernelOf(row);
    return [
      separated === false && " *",
      picked("kernel").has(key) && short !== name && el("code", null, name),
    ];
  };
  const show = (name, row) => kernelOf(row).label ?? name;
  return pickColumn("Kernel", "kernel", (row) => kernelOf(row).key, {
    value: (row) => kernelOf(row).name,
    show,
    after,
  });
}

function launchColumns() {
  return [
    numberColumn("Launches", (row) => row.launches),
    numberColumn("Time", (row) => row.seconds, duration),
    siColumn("Power", (row) => row.joules / row.seconds, "W"),
    siColumn("Per launch", (row) => row.joules / row.launches, "J"),
    energyColumn("Energy", (row) => row.joules),
    errorColumn((row) => row.joules_error),
    shareColumn("Share", (row) => row.joules, data.job.own_joules),
  ];
}

// The pairs of kernel and region whose region is that of a picked phase.
function pickedLaunchSites() {
  const regions = new Set(pickedRows("phase").map((phase) => phase.region_row));
  return data.kernels.sites.filter(
    (site) => !selection.has("phase") || regions.has(site.region_row),
  );
}

function kernelRows() {
  if (hasPickedRanks() || !selection.has("phase")) return narrowed("kernel");
  return byEnergy(
    [...grouped(pickedLaunchSites(), (site) => site.kernel)].map(([kernel, sites]) => ({
      ...data.kernels.rows[kernel],
      ...totalsOf(sites),
      launches: sum(sites, (site) => site.launches),
    })),
  );
}

function kernelsView() {
  const rows = kernelRows();
  const shown = charted(rows, "kernel");
  const used = Object.keys(KERNEL_KINDS).filter((kind) => shown.some((row) => row.kind === kind));
  return [
    hasPickedRanks() &&
      note(`Those of the picked ranks${selection.has("phase") ? ", in all phases" : ""}.`),
    !hasPickedRanks() &&
      selection.has("phase") &&
      note("Those that the regions of the picked phases launched."),
    rows[0]?.joules > 0 &&
      barChart(
        "Energy by kernel",
        { label: "Energy", unit: "J" },
        shown.map(kernelBar),
        used.length > 1 ? used.map((kind) => KERNEL_KINDS[kind]) : [],
      ),
    table([kernelColumn((row) => row), ...launchColumns()], rows),
    largestNote(data.kernels.rows.length, data.kernels.total),
  ];
}

function launchSitesView() {
  const { rows, sites, site_total: total } = data.kernels;
  const isOfPickedKernel = (site) =>
    !selection.has("kernel") || picked("kernel").has(rows[site.kernel].key);
  return [
    hasPickedRanks() && note("This view has all ranks, whatever is picked."),
    table(
      [
        textColumn("Region", (site) => site.region),
        kernelColumn((site) => rows[site.kernel]),
        ...launchColumns(),
      ],
      pickedLaunchSites().filter(isOfPickedKernel),
    ),
    largestNote(sites.length, total),
  ];
}

section({
  id: "kernels",
  title: "GPU kernels",
  order: 40,
  when: data.kernels,
  follows: ["rank", "node", "phase", "kernel"],
  draw: () => [
    lead(
      `${data.kernels.summary}. Their energy is a part of that of the phases that launched them.`,
    ),
    choice({
      "By kernel": kernelsView,
      ...(data.kernels.sites.some((site) => site.region) && {
        "By launching region": launchSitesView,
      }),
    }),
    data.kernels.rows.some((kernel) => !kernel.separated) &&
      note("* Could not be separated from other kernels: its power is largely assumed."),
  ],
});
