// The layout of a page: its heading, its sections, and the parts that are drawn anew when the
// selection, the width or the medium changes.

const main = document.querySelector("main");
const PRINTED_WIDTH = 700; // what A4 and Letter both have within the margins of page.css
const ROWS_ON_A_SHEET = 60;
const NARROW_WIDTH = 600;
const medium = { width: 0, isPrint: false };

function pageWidth() {
  return medium.isPrint ? PRINTED_WIDTH : medium.width;
}

function isNarrow() {
  return pageWidth() < NARROW_WIDTH;
}

// Parts.

const parts = [];
let partBeingDrawn = null;

// A node that holds what draw() returns. `follows` are the kinds of pick that change it.
function live(id, draw, follows = []) {
  const node = el("div", { class: "part", tabindex: -1 });
  parts.push({ id, node, draw, follows, memory: new Map(), chosen: "" });
  return node;
}

// An object that outlives the drawing of the current part, such as the order of a table. Each
// view of a choice has its own.
function remembered(name, initial) {
  const { memory, chosen } = partBeingDrawn;
  const key = `${chosen} ${name}`;
  return memory.get(key) ?? memory.set(key, initial).get(key);
}

// Returns a function that draws the current part anew.
function redrawer() {
  const part = partBeingDrawn;
  return () => redraw([part]);
}

function redraw(someParts) {
  if (someParts.some((part) => part.node.contains(currentMark))) hideTooltip();
  keepingPlace(() => {
    for (const part of someParts) {
      partBeingDrawn = Object.assign(part, { chosen: "" });
      part.node.replaceChildren(el("div", null, part.draw()));
      part.node.removeAttribute("aria-busy");
    }
    partBeingDrawn = null;
  });
}

function redrawOverdue() {
  const overdue = parts.filter((part) => part.node.hasAttribute("aria-busy"));
  if (overdue.length > 0) redraw(overdue);
}

// Those that are out of sight wait until the others have been painted.
function redrawSoon(someParts) {
  const isInSight = ({ node }) => {
    const section = node.closest("section")?.getBoundingClientRect();
    return !section || (section.bottom > 0 && section.top < innerHeight);
  };
  for (const { node } of someParts) node.setAttribute("aria-busy", "true");
  redraw(someParts.filter(isInSight));
  requestAnimationFrame(() => setTimeout(redrawOverdue));
}

function controlsIn(node) {
  return [...node.querySelectorAll("a, button, input, summary, [tabindex]")];
}

// Returns a function that finds what has taken the place of a control: one of the same name, or
// else the one at its position.
function successorOf(control, holder) {
  const nameOf = (node) => node.tagName + (node.getAttribute("aria-label") ?? node.textContent);
  const namesakes = (nodes) => nodes.filter((node) => nameOf(node) === nameOf(control));
  const before = controlsIn(holder);
  return () => {
    if (control.isConnected) return control;
    const after = controlsIn(holder);
    return (
      namesakes(after)[namesakes(before).indexOf(control)] ??
      after[Math.min(before.indexOf(control), after.length - 1)]
    );
  };
}

// What has the focus keeps it through the change, and what is being looked at stays where it is.
function keepingPlace(change) {
  const topOf = (node) => node.getBoundingClientRect().top;
  const focused = document.activeElement;
  const holder = focused.closest(".part");
  const findSuccessor = holder && successorOf(focused, holder);
  const inSight = [...main.children].find(
    (node) => node.getBoundingClientRect().bottom > innerHeight / 2,
  );
  const [focusedTop, sectionTop] = [topOf(focused), inSight && topOf(inSight)];
  const isAnchor = main.contains(focused) && focusedTop > 0 && focusedTop < innerHeight;
  change();
  const successor = holder && (findSuccessor() ?? inSight);
  successor?.focus({ preventScroll: true });
  if (medium.isPrint || scrollY === 0) return;
  if (isAnchor && successor) scrollBy(0, topOf(successor) - focusedTop);
  else if (inSight) scrollBy(0, topOf(inSight) - sectionTop);
}

// The heading and the sections.

const sections = [];

// Starts the page, and names its tab.
function heading(title, subtitle, ...children) {
  document.title = `${title.slice(0, 80)} · pwrwrap`;
  main.append(el("header", null, el("h1", null, title), lead(subtitle), children));
}

// Adds a section, unless it has a `when` that is falsy. Its id, capitalised, goes into the bar at
// the top. The options are {id, title, draw, when, order, follows, evidence}; see
// docs/design/page.md.
function section(options) {
  if (!("when" in options) || options.when) sections.push({ order: 0, ...options });
}

// The heading says which picks a section cannot follow, so that its figures are not misread.
function sectionTitle({ title, follows }) {
  const ignored = follows ? pickedKinds().filter((kind) => !follows.includes(kind)) : [];
  return el(
    "h2",
    null,
    title,
    ignored.length > 0 && el("small", null, `not narrowed by ${ignored.join(" or ")}`),
  );
}

function addSections() {
  for (const each of sections.sort((a, b) => a.order - b.order)) {
    const { id, draw, follows } = each;
    main.append(
      el(
        "section",
        { id, tabindex: -1 },
        live(id, () => sectionTitle(each), [...kinds.keys()]),
        live(id, draw, follows),
      ),
    );
    document.querySelector("nav").append(link(id, null, capitalised(id)));
  }
}

// What goes into them.

function lead(...children) {
  return el("p", { class: "lead" }, children);
}

function note(...children) {
  return el("p", { class: "note" }, children);
}

function badge(text, isAlert = false) {
  return el("span", { class: isAlert ? "badge alert" : "badge" }, text);
}

// Large figures in a row, from [label, figure, detail].
function tiles(entries) {
  const tile = ([name, figure, detail]) =>
    el(
      "div",
      { class: "tile" },
      el("span", null, name),
      el("strong", null, figure),
      el("span", null, detail),
    );
  return el("div", { class: "tiles" }, entries.filter(isShown).map(tile));
}

// From [term, text]. Those without text are left out.
function facts(entries) {
  const pair = ([term, text]) => [el("dt", null, term), el("dd", null, text)];
  return el("dl", { class: "facts" }, entries.filter((entry) => entry?.[1]).map(pair));
}

function warningList(texts) {
  return (
    texts.length > 0 &&
    el(
      "ul",
      { class: "warnings" },
      texts.map((t) => el("li", null, t)),
    )
  );
}

// Shows the children on demand. Print opens it, unless it is closed and would fill a sheet.
// `name` tells it from others in its part.
function folded(name, summary, children, { isOpen = false, kind = null } = {}) {
  const state = remembered(`fold ${name}`, { isOpen });
  const title = el("summary", null, summary);
  const node = el("details", { class: kind, open: state.isOpen }, title, children);
  if (!medium.isPrint) node.ontoggle = () => (state.isOpen = node.open);
  else if (node.open || node.querySelectorAll("tr").length <= ROWS_ON_A_SHEET) node.open = true;
  else title.append(" (not printed, since it is long and was closed)");
  return node;
}

// Buttons that switch between views, from {label: function that draws it}. Paper gets the chosen
// view, and the names of the others.
function choice(views) {
  const [labels, part, again] = [Object.keys(views), partBeingDrawn, redrawer()];
  const state = remembered(`choice ${labels[0]}`, {});
  const chosen = labels.includes(state.label) ? state.label : labels[0];
  const choose = (text) => () => {
    state.label = text;
    again();
  };
  const switches = () =>
    medium.isPrint
      ? el(
          "p",
          { class: "note unprinted" },
          el("b", null, `${chosen}. `),
          `Not printed: ${labels.filter((text) => text !== chosen).join("; ")}.`,
        )
      : el(
          "div",
          { class: "choice" },
          labels.map((text) =>
            button(text, choose(text), { "aria-pressed": `${text === chosen}` }),
          ),
        );
  const outer = part.chosen;
  part.chosen += chosen;
  const view = views[chosen]();
  part.chosen = outer;
  return [labels.length > 1 && switches(), view];
}
