// Tables that sort by any column, and show a long list a part at a time.
//
// A column is {title, value(row), show(value, row), isText, wraps}. It sorts by the value, and
// shows what show() makes of it: text or nodes.

function textColumn(title, value, more = {}) {
  return { title, value, show: (text) => text ?? ABSENT, isText: true, ...more };
}

function numberColumn(title, value, show = count) {
  return { title, value, show: (number) => show(number) };
}

function siColumn(title, value, unit) {
  return numberColumn(title, value, (number) => si(number, unit));
}

// A percentage of the whole, with a bar.
function shareColumn(title, value, whole) {
  const meter = (part) => el("span", { style: `width: ${Math.min((100 * part) / whole, 100)}%` });
  const show = (part) => [percent(part, whole), el("span", { class: "meter" }, meter(part))];
  return { title, value, show };
}

const NATURAL_ORDER = new Intl.Collator("en", { numeric: true });

// Rows without a value come last, either way.
function rowOrder(column, isDescending) {
  const isAbsent = (value) => (column.isText ? !isShown(value) : !Number.isFinite(value));
  return (left, right) => {
    const [a, b] = [column.value(left), column.value(right)];
    if (isAbsent(a) || isAbsent(b)) return Number(isAbsent(a)) - Number(isAbsent(b));
    return (column.isText ? NATURAL_ORDER.compare(a, b) : a - b) * (isDescending ? -1 : 1);
  };
}

function tableCell(column, row) {
  const value = column.value(row);
  const kind = column.isText && (column.wraps ? "text wrap" : "text");
  return el("td", { class: kind, title: kind === "text" && value }, column.show(value, row));
}

// Columns that are false are left out. Rows stay in their order until a heading is clicked.
// arrange(rows, order) may replace plain sorting, as a tree needs; order is null at first.
// The node's redraw() shows the rows anew.
function table(allColumns, rows, { limit = 12, arrange = sortedRows } = {}) {
  const columns = allColumns.filter(isShown);
  const body = el("tbody");
  const more = el("button", { type: "button", class: "more", onclick: showMore });
  const heads = columns.map((column, index) =>
    el("th", { scope: "col", class: column.isText && "text", onclick: () => sortBy(index) },
      el("button", { type: "button" }, column.title)));
  let order = null;

  function redraw() {
    const arranged = arrange(rows, order);
    const line = (row) => el("tr", null, columns.map((column) => tableCell(column, row)));
    body.replaceChildren(...arranged.slice(0, limit).map(line));
    more.textContent = `Show more (${count(arranged.length - limit)} left)`;
    more.parentNode.hidden = arranged.length <= limit;
  }

  function showMore() {
    limit *= 5;
    redraw();
  }

  function sortBy(index) {
    const before = heads[index].getAttribute("aria-sort");
    const isDescending = before ? before === "ascending" : !columns[index].isText;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[index].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    order = rowOrder(columns[index], isDescending);
    redraw();
  }

  const grid = el("table", null, el("thead", null, el("tr", null, heads)), body);
  const node = el("div", null, el("div", { class: "scroll" }, grid), note(more));
  redraw();
  return Object.assign(node, { redraw });
}

function sortedRows(rows, order) {
  return order ? [...rows].sort(order) : rows;
}
