// Tables that sort, filter, add up and save, and show a long list a part at a time.

const MOST_PRINTED_ROWS = 256;
const LONGEST_UNBROKEN_TEXT = 24;

function sortedRows(rows, order) {
  return order ? [...rows].sort(order) : rows;
}

function tableCell(column, row) {
  const value = column.value(row);
  const kind = column.isText && (value?.length > LONGEST_UNBROKEN_TEXT ? "text wrap" : "text");
  return el("td", { class: kind }, column.show(value, row));
}

// Whether a row is picked, going by the table's first column.
function pickTest([{ kind, keyOf }]) {
  const keys = kind ? picked(kind) : NOTHING;
  return (row) =>
    keys.size > 0 &&
    (row.key === undefined || row.key !== keyOf(row)
      ? isPicked(kind, keyOf(row))
      : keys.has(row.key));
}

function sumLine(columns, name, rows) {
  const cell = (column) =>
    el("td", null, column.adds && column.show(sum(rows, (row) => column.value(row) || 0)));
  return el(
    "tr",
    null,
    el("td", { class: "text" }, `${count(rows.length)} ${name}`),
    columns.slice(1).map(cell),
  );
}

// `view` is {shown, sums, isPickedRow, headOf(column)}, where sums are [name, rows].
function grid(columns, { shown, sums, isPickedRow, headOf }) {
  const rowLine = (row) =>
    el(
      "tr",
      { class: isPickedRow(row) && "picked" },
      columns.map((column) => tableCell(column, row)),
    );
  return el(
    "div",
    { class: "scroll" },
    el(
      "table",
      null,
      el("thead", null, el("tr", null, columns.map(headOf))),
      el("tbody", null, shown.map(rowLine)),
      columns.some((column) => column.adds) &&
        el(
          "tfoot",
          null,
          sums.map(([name, rows]) => sumLine(columns, name, rows)),
        ),
    ),
  );
}

// Columns that are false are left out. Rows stay in their order until a heading is clicked, but
// picked ones come first if they would be out of sight. A tree has arrange(rows, order, isWhole) in
// place of plain sorting; order is null at first, and isWhole asks for folded rows too.
function table(allColumns, rows, { limit = 12, arrange = null } = {}) {
  const columns = allColumns.filter((column) => column && !column.isSavedOnly);
  const [first, name] = [
    columns[0],
    `${partBeingDrawn.id} ${partBeingDrawn.chosen || columns[0].title}`,
  ];
  const state = remembered(`table ${first.title} ${columns[1]?.title}`, {
    limit,
    filter: "",
    sortedBy: null,
    isDescending: false,
  });
  const isPickedRow = pickTest(columns);
  const idOf = (column) =>
    `${column.title} ${columns[columns.indexOf(column) - (column.title === ERROR_TITLE ? 1 : 0)].title}`;
  const body = el("div");

  function matching(isWhole) {
    const column = columns.find((each) => idOf(each) === state.sortedBy);
    const order = column ? rowOrder(column, state.isDescending) : null;
    const filter = state.filter.trim();
    const arranged = (arrange ?? sortedRows)(rows, order, isWhole || filter !== "");
    return filter ? arranged.filter(rowFilter(columns, filter)) : arranged;
  }

  function change(changes) {
    Object.assign(state, changes);
    keepingPlace(draw);
  }

  function headOf(column) {
    const isSorted = idOf(column) === state.sortedBy;
    const isDescending = isSorted ? !state.isDescending : !column.isText && !column.kind;
    const onclick = () => change({ sortedBy: idOf(column), isDescending });
    const order = isSorted && (state.isDescending ? "descending" : "ascending");
    return el(
      "th",
      { scope: "col", class: column.isText && "text", "aria-sort": order, onclick },
      medium.isPrint
        ? column.title
        : button(column.title, null, { class: column.title.length < 10 && "short" }),
    );
  }

  function footing(all, shown) {
    const [left, isFiltered] = [all.length - shown.length, state.filter.trim() !== ""];
    if (medium.isPrint)
      return [
        isFiltered && note(`Only the rows that match “${state.filter}”.`),
        left > 0 &&
          note(
            `The first ${count(shown.length)} of ${count(all.length)} rows. The page saves them all as CSV.`,
          ),
      ];
    return el(
      "div",
      { class: "footing" },
      isFiltered && all.length === 0 && note("No row matches."),
      left > 0 &&
        button(`Show more (${count(left)} left)`, () => change({ limit: 5 * state.limit }), {
          class: "more",
          "aria-label": "Show more",
        }),
      isFiltered &&
        first.kind &&
        all.length > 0 &&
        button("Pick these", () => select({ [first.kind]: all.flatMap(first.keyOf) })),
    );
  }

  function draw() {
    const all = matching(medium.isPrint);
    const most = medium.isPrint ? Math.max(MOST_PRINTED_ROWS, state.limit) : state.limit;
    const chosen = all.filter(isPickedRow);
    const isOutOfSight = !arrange && chosen.length > all.slice(0, most).filter(isPickedRow).length;
    const shown = (
      isOutOfSight ? [...chosen, ...all.filter((row) => !isPickedRow(row))] : all
    ).slice(0, most);
    const sums = arrange
      ? []
      : [
          chosen.length > 1 && ["picked", chosen],
          state.filter.trim() !== "" && all.length > 1 && ["that match", all],
        ];
    const groups = medium.isPrint
      ? printedGroups(columns)
      : [isNarrow() ? narrowOrder(columns) : columns];
    const scrolled = body.firstElementChild?.scrollLeft;
    body.replaceChildren();
    filled(body, null, [
      groups.map((group) =>
        grid(group, { shown, sums: sums.filter(isShown), isPickedRow, headOf }),
      ),
      footing(all, shown),
    ]);
    if (scrolled) body.firstElementChild.scrollLeft = scrolled;
  }

  draw();
  const filter = el("input", {
    type: "search",
    value: state.filter,
    "aria-label": `Filter by ${first.title}`,
    placeholder: columns.some((column) => column.kind === "rank")
      ? "Filter, or ranks: 0-3,8"
      : "Filter",
    oninput: () => change({ filter: filter.value }),
  });
  const save = () => saveCsv(name, savedLines(allColumns.filter(Boolean), matching(true)));
  return el(
    "div",
    { class: "table" },
    el(
      "div",
      { class: "tools" },
      rows.length > 1 || arrange ? filter : null,
      button("CSV", save, { "aria-label": `Save ${name} as CSV` }),
    ),
    body,
  );
}
