// The columns of a table.
//
// A column is {title, value(row), show(value, row), isText, unit}. It sorts by the value, saves it
// in that unit, and shows what show() makes of it: text or nodes. One that `adds` has a sum. One
// with a `kind` picks its keyOf(row). One that `isSavedOnly` is in the CSV file alone.

const ERROR_TITLE = "± error";
const ERROR_TEXT = "An error is half of a 95% interval, and a whisker all of it.";

function textColumn(title, value, more = {}) {
  return { title, value, show: (text) => text ?? ABSENT, isText: true, ...more };
}

// Rows without a key show their name. after(row) is put beside it.
function pickColumn(title, kind, keyOf = (row) => row.key, more = {}) {
  const {
    value = (row) => keyOf(row) ?? row.name,
    show = (text, _row) => `${text ?? ABSENT}`,
    after = (_row) => null,
  } = more;
  return {
    title,
    kind,
    keyOf,
    isText: true,
    ...more,
    value,
    show: (shown, row) => [pickable(kind, keyOf(row), show(shown, row)), after(row)],
  };
}

// Those of ranks sort as numbers, and the filter takes a list such as 0-3,8.
function rankColumn(title, keyOf, more = {}) {
  return pickColumn(title, "rank", keyOf, { isText: false, ...more });
}

function numberColumn(title, value, show = count, unit = null) {
  const isShare = show === percent || show === signedPercent;
  return {
    title,
    value,
    show: (number) => show(number),
    unit: unit ?? (show === duration ? "s" : isShare ? "%" : null),
    saved: isShare ? (share) => 100 * share : null,
  };
}

function siColumn(title, value, unit) {
  return numberColumn(title, value, (number) => si(number, unit), unit);
}

function energyColumn(title, value) {
  return { ...siColumn(title, value, "J"), adds: true };
}

// That of the column before it.
function errorColumn(value, show = (error) => si(error, "J"), unit = "J") {
  return numberColumn(ERROR_TITLE, value, show, unit);
}

// A percentage of the whole, with a bar. Parts of a whole of 1 are each row's own, and do not add.
function shareColumn(title, value, whole) {
  const meter = (part) =>
    el("span", { style: `width: ${clamped((100 * part) / whole || 0, 0, 100)}%` });
  const show = (part) => [percent(part, whole), el("span", { class: "meter" }, meter(part))];
  return {
    title,
    value,
    show,
    unit: "%",
    saved: (part) => (100 * part) / whole,
    adds: whole !== 1,
  };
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

// A row must have every word in its text, or its rank in the list.
function rowFilter(columns, text) {
  const ranks = columns.find((column) => column.kind === "rank");
  const ranges = ranks ? rangesOf(text) : [];
  if (ranges.length > 0)
    return (row) =>
      ranges.some(([first, last]) => ranks.value(row) >= first && ranks.value(row) <= last);
  const words = text.toLowerCase().split(/\s+/);
  const searched = columns.filter((column) => column.isText);
  return (row) => {
    const own = searched
      .map((column) => column.value(row) ?? "")
      .join("\n")
      .toLowerCase();
    return words.every((word) => own.includes(word));
  };
}

// The headings and the rows, for a CSV file.
function savedLines(columns, rows) {
  const nameOf = ({ title, unit }, index) =>
    (title === ERROR_TITLE ? `${columns[index - 1].title} error` : title) +
    (unit ? ` (${unit})` : "");
  const field = (column, value) => (column.saved && isShown(value) ? column.saved(value) : value);
  return [
    columns.map(nameOf),
    ...rows.map((row) => columns.map((column) => field(column, column.value(row)))),
  ];
}

// The energy, with its error, follows the first column so that a phone shows it.
function narrowOrder(columns) {
  const energy =
    columns.find((column) => column.unit === "J" && column.adds) ??
    columns.find((column) => column.unit === "J");
  const at = columns.indexOf(energy);
  if (at < 1) return columns;
  const moved = columns.slice(at, columns[at + 1]?.title === ERROR_TITLE ? at + 2 : at + 1);
  return [columns[0], ...moved, ...columns.slice(1).filter((column) => !moved.includes(column))];
}

// More than paper has room for go into further tables, each of which repeats the first column.
function printedGroups(columns) {
  const most = 10;
  const size = Math.ceil((columns.length - 1) / Math.ceil((columns.length - 1) / most));
  const groups = grouped(columns.slice(1), (column) =>
    Math.floor((columns.indexOf(column) - 1) / size),
  );
  return columns.length > 1
    ? [...groups.values()].map((group) => [columns[0], ...group])
    : [columns];
}
