// The tree of regions, each with all that is inside it.

// data.regions has parents first, each with its depth. Returns the outermost, with their children.
function regionTree(scope) {
  const isNarrowed = scope.stretch || hasPickedRanks();
  const [own, all] = [scope.rows, data.phases].map((phases) =>
    grouped(
      phases.filter((row) => row.key),
      (row) => row.region_row,
    ),
  );
  const open = [{ children: [], phases: [], keys: [] }];
  const regions = data.regions.rows.map((row, index) => {
    const region = { ...row, index, children: [], phases: [], keys: [] };
    open[row.depth].children.push(region);
    open.splice(row.depth + 1, Infinity, region);
    for (const outer of open) {
      outer.phases.push(...(own.get(row.row) ?? []));
      outer.keys.push(...(all.get(row.row) ?? []).map((phase) => phase.key));
    }
    return {
      region,
      path: open
        .slice(1)
        .map((outer) => outer.name)
        .join(" > "),
    };
  });
  for (const { region, path } of regions) {
    const entered = own.get(region.row)?.find((phase) => phase.call === null);
    Object.assign(
      region,
      { path },
      isNarrowed && { ...totalsOf(region.phases), calls: entered?.calls },
    );
  }
  return open[0].children;
}

function drawRegions() {
  const [{ rows, total }, scope, again] = [data.regions, phaseScope(), redrawer()];
  const toggled = remembered("toggled", new Set());
  const isOpen = (region) => (region.depth < 2 || rows.length <= 30) !== toggled.has(region.index);
  const arrange = (regions, order, isWhole) =>
    sortedRows(regions, order).flatMap((region) => [
      region,
      ...(isWhole || isOpen(region) ? arrange(region.children, order, isWhole) : []),
    ]);
  const twig = (region) =>
    button(
      null,
      () => {
        if (!toggled.delete(region.index)) toggled.add(region.index);
        again();
      },
      {
        class: "twig",
        style: `margin-left: ${(isNarrow() ? 8 : 16) * Math.min(region.depth, 12)}px; ${region.children.length === 0 ? "visibility: hidden" : ""}`,
        "aria-expanded": `${medium.isPrint || isOpen(region)}`,
        "aria-label": `Regions in ${region.path}`,
      },
    );
  const column = pickColumn("Region", "phase", (region) => region.keys, {
    value: (region) => region.path,
    show: (_, region) => region.name,
  });
  const isPartial = (scope.stretch || hasPickedRanks()) && scope.rows.some((row) => row.isRest);
  return [
    lead("Each with all that is inside it. ", scopeText(scope)),
    table(
      [
        {
          ...column,
          show: (path, region) =>
            el("span", { class: "branch" }, twig(region), column.show(path, region)),
        },
        ...energyColumns(scope),
      ],
      regionTree(scope),
      { limit: 30, arrange },
    ),
    isPartial &&
      note(
        `${si(scope.rows.find((row) => row.isRest).joules, "J")} of smaller phases is in none of these rows.`,
      ),
    largestNote(rows.length, total),
  ];
}

section({
  id: "regions",
  title: "Regions",
  order: 70,
  when: data.regions.rows.length > 0,
  follows: ["rank", "node", "time", "phase"],
  draw: drawRegions,
});
