// What every page shares: its data, elements, quantities, tooltips, sections and the theme.
// A run's text goes into text nodes only, never into markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// Elements. Children are nodes, text or lists of them; null, undefined and false are left out.
// An attribute named on... is a listener.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes || {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isShown(value)) node.setAttribute(name, value);
  }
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

// Quantities. What is not known shows as a dash, never as 0.

const ABSENT = "–";
const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];

function sum(rows, value = (row) => row) {
  return rows.reduce((total, row) => total + value(row), 0);
}

function largest(rows, value = (row) => row) {
  return rows.reduce((most, row) => Math.max(most, value(row)), -Infinity);
}

function smallest(rows, value = (row) => row) {
  return -largest(rows, (row) => -value(row));
}

function lastOf(rows) {
  return rows[rows.length - 1];
}

// The SI prefix that leaves one to three digits before the point, and what it divides by.
function prefixFor(value) {
  const wanted = Math.floor(Math.log10(Math.abs(value || 1) / 0.9995) / 3) + 3;
  const index = Math.max(0, Math.min(wanted, PREFIXES.length - 1));
  return { prefix: PREFIXES[index], divisor: 1000 ** (index - 3) };
}

function threeDigits(value) {
  if (!Number.isFinite(value)) return ABSENT;
  return Math.abs(value) >= 999.5 ? count(value) : value.toPrecision(3);
}

function si(value, unit) {
  if (!Number.isFinite(value)) return ABSENT;
  if (Math.abs(value) < 1e-9) return `0 ${unit}`;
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
  return Number.isFinite(part) && whole > 0 ? `${((100 * part) / whole).toFixed(decimals)}%` : ABSENT;
}

function signedPercent(share) {
  return (share > 0 ? "+" : "") + percent(share);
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

// Shows lines(event) beside the pointer, the first in bold. Returns the node.
function tooltip(node, lines) {
  const box = document.getElementById("tooltip");
  node.addEventListener("pointermove", (event) => {
    box.replaceChildren(...lines(event).filter(isShown).map((line) => el("div", null, line)));
    box.hidden = !box.firstChild;
    const place = (at, size, room) => Math.max(at + size + 28 > room ? at - size - 14 : at + 14, 0);
    box.style.left = `${place(event.clientX, box.offsetWidth, innerWidth)}px`;
    box.style.top = `${place(event.clientY, box.offsetHeight, innerHeight)}px`;
  });
  node.addEventListener("pointerleave", () => (box.hidden = true));
  return node;
}

// Parts of a page.

// Starts the page, and names its tab.
function heading(title, lead, ...children) {
  document.title = `${title.slice(0, 80)} · pwrwrap`;
  const parts = [el("h1", null, title), el("p", { class: "lead" }, lead), children];
  document.querySelector("main").append(el("header", null, parts));
}

// Adds it to the page, and its id, capitalised, to the bar at the top.
function section(id, title, lead, ...children) {
  const parts = [el("h2", null, title), lead && el("p", { class: "lead" }, lead), children];
  const node = el("section", { id }, parts);
  document.querySelector("main").append(node);
  document.querySelector("nav").append(el("a", { href: `#${id}` }, capitalised(id)));
  return node;
}

function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function note(...children) {
  return el("p", { class: "note" }, children);
}

function badge(text, isAlert = false) {
  return el("span", { class: isAlert ? "badge alert" : "badge" }, text);
}

// Large figures in a row, from [label, figure, detail].
function tiles(entries) {
  const tile = ([label, figure, detail]) =>
    el("div", { class: "tile" }, el("span", null, label), el("strong", null, figure),
      el("span", null, detail));
  return el("div", { class: "tiles" }, entries.filter(isShown).map(tile));
}

// From [term, text]. Those without text are left out.
function facts(entries) {
  const pair = ([term, text]) => [el("dt", null, term), el("dd", null, text)];
  return el("dl", { class: "facts" }, entries.filter((entry) => entry && entry[1]).map(pair));
}

function warningList(texts) {
  return texts.length > 0 && el("ul", { class: "warnings" }, texts.map((t) => el("li", null, t)));
}

// Buttons that switch between views, from {label: function that draws it}.
function choice(views) {
  const stage = el("div");
  const show = (chosen) => {
    for (const button of buttons) button.setAttribute("aria-pressed", button === chosen);
    stage.replaceChildren(el("div", null, views[chosen.textContent]()));
  };
  const buttons = Object.keys(views).map((label) =>
    el("button", { type: "button", onclick: (event) => show(event.target) }, label));
  show(buttons[0]);
  return el("div", null, buttons.length > 1 && el("div", { class: "choice" }, buttons), stage);
}

// The theme follows the system's until the reader picks the other.

function setTheme(isDark) {
  const button = document.getElementById("theme");
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  button.textContent = isDark ? "Light" : "Dark";
  button.onclick = () => setTheme(!isDark);
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
setTheme(systemIsDark.matches);
