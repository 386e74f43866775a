// What every page shares: its data, elements and quantities.
// A run's text goes into text nodes only, never into markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// A column of `length` values, in any of the forms that html/columns.h describes.
function unpacked(column, length) {
  if (Array.isArray(column)) return column;
  if (!column.base64) return new Array(length).fill(column.same);
  const [bytes, number] = [atob(column.base64), new DataView(new ArrayBuffer(8))];
  const values = new Array(length);
  for (let row = 0; row < length; row++) {
    for (let i = 0; i < column.bytes; i++)
      number.setUint8(i, bytes.charCodeAt(row * column.bytes + i));
    values[row] = Number.isNaN(number.getFloat64(0)) ? null : number.getFloat64(0);
  }
  return values;
}

function unpackedRows({ length, columns }) {
  const lists = Object.entries(columns).map(([key, column]) => ({
    key,
    values: unpacked(column, length),
  }));
  return Array.from({ length }, (_, index) => {
    const row = Object();
    for (const { key, values } of lists) row[key] = values[index];
    return row;
  });
}

// Elements. Children are nodes, text or lists of them; null, undefined and false are left out.
// An attribute named on... is a listener.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes || {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isShown(value)) node.setAttribute(name, value);
  }
  if (children.length === 0) return node;
  for (const child of children.flat(Infinity).filter(isShown)) node.append(child);
  return node;
}

function isShown(value) {
  return value !== null && value !== undefined && value !== false;
}

function el(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(text, onclick, more = {}) {
  return el("button", { type: "button", onclick, ...more }, text);
}

// Quantities. What is not known shows as a dash, never as 0.

const ABSENT = "–";
const PREFIXES = ["y", "z", "a", "f", "p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];
const NO_PREFIX = PREFIXES.indexOf("");
// Less is left over from rounding, except in figures for a unit of work.
const LEAST_SHOWN = data.work_unit ? 0 : 1e-9;

function sum(rows, value = (row) => row) {
  return rows.reduce((total, row) => total + value(row), 0);
}

function largest(rows, value = (row) => row) {
  return rows.reduce((most, row) => Math.max(most, value(row)), -Infinity);
}

function smallest(rows, value = (row) => row) {
  return -largest(rows, (row) => -value(row));
}

function clamped(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

// A Map from each key(row) to its rows.
function grouped(rows, key) {
  const groups = new Map();
  for (const row of rows) groups.get(key(row))?.push(row) ?? groups.set(key(row), [row]);
  return groups;
}

function byEnergy(rows) {
  return [...rows].sort((a, b) => b.joules - a.joules);
}

// A function that works out its result at the first call.
function once(compute) {
  let result;
  return () => {
    result ??= compute();
    return result;
  };
}

function lastOf(rows) {
  return rows[rows.length - 1];
}

// The SI prefix that leaves one to three digits before the point, and what it divides by.
function prefixFor(value) {
  const wanted = Math.floor(Math.log10(Math.abs(value || 1) / 0.9995) / 3) + NO_PREFIX;
  const index = clamped(wanted, 0, PREFIXES.length - 1);
  return { prefix: PREFIXES[index], divisor: 1000 ** (index - NO_PREFIX) };
}

function threeDigits(value) {
  if (!Number.isFinite(value)) return ABSENT;
  return Math.abs(value) >= 999.5 ? count(value) : value.toPrecision(3);
}

function si(value, unit, least = LEAST_SHOWN) {
  if (!Number.isFinite(value)) return ABSENT;
  if (Math.abs(value) <= least) return `0 ${unit}`;
  const { prefix, divisor } = prefixFor(value);
  return `${threeDigits(value / divisor)} ${prefix}${unit}`;
}

function withError(value, error, unit) {
  return Number.isFinite(error) ? `${si(value, unit)} ± ${si(error, unit)}` : si(value, unit);
}

function duration(seconds) {
  if (seconds >= 3600) return `${threeDigits(seconds / 3600)} h`;
  return seconds >= 999.5 ? `${count(seconds)} s` : si(seconds, "s");
}

function percent(part, whole = 1, decimals = 1) {
  if (!Number.isFinite(part) || !(whole > 0)) return ABSENT;
  return `${Number(((100 * part) / whole).toFixed(decimals)).toFixed(decimals)}%`; // never -0.0
}

// What rounds to nothing has no sign.
function signed(text) {
  return parseFloat(text) > 0 ? `+${text}` : text;
}

// A large rise is a factor, as in the text reports.
function signedPercent(share) {
  return share >= 9.9995 ? `×${threeDigits(1 + share)}` : signed(percent(share));
}

const WHOLE_NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

function count(number) {
  return Number.isFinite(number) ? WHOLE_NUMBER.format(number) : ABSENT;
}

function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function moment(iso) {
  return iso.replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\dZ$/, "$1 $2 UTC");
}

// Keeps the end, which is what tells nested names apart.
function shortened(text, length) {
  const characters = [...text];
  return characters.length > length ? `…${characters.slice(1 - length).join("")}` : text;
}

function colour(index) {
  return `var(--c${index % 7})`;
}

function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// Lists of numbers, such as "0-3,8", and their [first, last] pairs.

function rangesOf(text) {
  const matches = text
    .split(/[,\s]+/)
    .filter(Boolean)
    .map((part) => part.match(/^(\d+)(?:[-–](\d+))?$/));
  return matches.every(Boolean)
    ? matches.map(([, first, last = first]) => [Number(first), Number(last)])
    : [];
}

// The pairs must be in order. Those that touch are joined.
function rangeList(ranges, separator = ",") {
  const joined = [];
  for (const [first, last] of ranges) {
    if (lastOf(joined)?.[1] === first - 1) lastOf(joined)[1] = last;
    else joined.push([first, last]);
  }
  return joined
    .map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`))
    .join(separator);
}
