// What the reader has picked. It is kept in the address, as in #ranks&rank=0-3&phase=solve, where
// a word without a value is the section to show.

const kinds = new Map();
const selection = new Map(); // from a kind to its Set of keys, with the latest pick last
const derived = new Map(); // what has been worked out from it
const NOTHING = new Set();
let unknownPicks = []; // those in the address that this page does not have

// Makes rows pickable, and gives each a `key`: its name(row), with a number if that is taken.
// A kind whose picks are written otherwise has keysOf(texts), textsOf(keys) and describe(keys).
function defineKind(kind, { rows = [], name = (row) => row.name, ...more }) {
  const byKey = new Map();
  for (const row of rows.filter((each) => !each.isRest)) {
    row.key = name(row);
    for (let number = 2; byKey.has(row.key); number++) row.key = `${name(row)} #${number}`;
    byKey.set(row.key, row);
  }
  kinds.set(kind, {
    rows,
    byKey,
    keysOf: (texts) => texts.filter((text) => byKey.has(text)),
    textsOf: (keys) => keys,
    describe: (keys) =>
      keys.length > 3 ? plural(keys.length, kind) : `${capitalised(kind)} ${keys.join(", ")}`,
    ...more,
  });
}

// A function that works out its result once for each selection.
function perSelection(compute) {
  return () => (derived.has(compute) ? derived : derived.set(compute, compute())).get(compute);
}

function picked(kind) {
  return selection.get(kind) ?? NOTHING;
}

function pickedKinds() {
  return [...selection.keys()];
}

function pickedRows(kind) {
  return [...picked(kind)].map((key) => kinds.get(kind).byKey.get(key));
}

function described(kind) {
  return kinds.get(kind).describe([...picked(kind)]);
}

// The keys that one value, or a list of them, stands for.
function keysOf(kind, values) {
  return kinds.get(kind)?.keysOf([values].flat().filter(isShown).map(String)) ?? [];
}

function isPicked(kind, value) {
  if (!selection.has(kind)) return false;
  const keys = keysOf(kind, value);
  return keys.length > 0 && keys.every((key) => picked(kind).has(key));
}

// The address.

function addressOf(sectionId, picks) {
  const escaped = (text) => encodeURIComponent(text).replace(/%2C/g, ",").replace(/%20/g, "+");
  const pairs = [...picks].flatMap(([kind, keys]) =>
    kinds
      .get(kind)
      .textsOf([...keys])
      .map((text) => `${kind}=${escaped(text)}`),
  );
  return `#${[sectionId, ...pairs].filter(Boolean).join("&")}`;
}

// Changes are {kind: values}. A kind without values is no longer picked.
function changed(picks, changes) {
  const result = new Map(picks);
  for (const [kind, values] of Object.entries(changes)) {
    const keys = keysOf(kind, values);
    result.delete(kind);
    if (keys.length > 0) result.set(kind, new Set(keys));
  }
  return result;
}

// Returns the parts that are now out of date.
function adopt(picks) {
  const stateOf = (map, part) =>
    JSON.stringify(
      [...map]
        .filter(([kind]) => part.follows.includes(kind))
        .map(([kind, keys]) => [kind, [...keys]]),
    );
  const stale = parts.filter(
    (part) => part.id === "selection" || stateOf(selection, part) !== stateOf(picks, part),
  );
  selection.clear();
  derived.clear();
  for (const [kind, keys] of picks) selection.set(kind, keys);
  return stale;
}

function goTo(picks, sectionId) {
  const address = addressOf(sectionId, picks);
  if (address !== (location.hash || "#")) history.pushState(null, "", address);
  unknownPicks = [];
  hideTooltip();
  redrawSoon(adopt(picks));
}

function select(changes) {
  goTo(changed(selection, changes), document.activeElement.closest("section")?.id);
}

// Picks what {kind: values} names, or lets go of it if it is all that is picked. With isAdding,
// the other picks of that kind stay.
function togglePicks(picks, isAdding) {
  const entries = Object.entries(picks).map(([kind, values]) => ({
    kind,
    keys: keysOf(kind, values),
  }));
  const isUndoing = entries.every(
    ({ kind, keys }) =>
      keys.every((key) => picked(kind).has(key)) && (isAdding || keys.length === picked(kind).size),
  );
  select(
    Object.fromEntries(
      entries.map(({ kind, keys }) => {
        const own = new Set(keys);
        const others = isAdding ? [...picked(kind)].filter((key) => !own.has(key)) : [];
        return [kind, isUndoing ? others : [...others, ...keys]];
      }),
    ),
  );
}

function addsToPicks(event) {
  return event.ctrlKey || event.metaKey || event.shiftKey;
}

function showSection(id) {
  redrawOverdue();
  const node = [...main.querySelectorAll("section")].find((each) => each.id === id);
  node?.scrollIntoView();
  node?.focus({ preventScroll: true });
}

// A page that was written with --rank opens with those ranks picked.
let firstAddress = data.picked_ranks ? `rank=${data.picked_ranks}` : "";

function readAddress() {
  const pairs = [...new URLSearchParams(location.hash.slice(1) || firstAddress)];
  firstAddress = "";
  const named = pairs.filter(([, text]) => text);
  const changes = [...grouped(named, ([kind]) => kind)].map(([kind, own]) => [
    kind,
    own.map(([, text]) => text),
  ]);
  unknownPicks = named
    .filter(([kind, text]) => keysOf(kind, text).length === 0)
    .map((pair) => pair.join(" "));
  return {
    picks: changed(new Map(), Object.fromEntries(changes)),
    sectionId: pairs.find(([, text]) => !text)?.[0],
  };
}

// Controls.

// A button that picks, or just the children if there is nothing to pick.
function pickable(kind, values, ...children) {
  if (keysOf(kind, values).length === 0) return children;
  const onclick = (event) => {
    event.currentTarget.focus({ preventScroll: true }); // Safari does not
    togglePicks({ [kind]: values }, addsToPicks(event));
  };
  return button(children, onclick, { class: "pick", "aria-pressed": `${isPicked(kind, values)}` });
}

// Leads to a section. With picks, they replace the selection.
function link(sectionId, picks, ...children) {
  const own = picks && changed(new Map(), picks);
  const onclick = (event) => {
    if (addsToPicks(event)) return;
    event.preventDefault();
    goTo(own ?? new Map(selection), sectionId);
    showSection(sectionId);
  };
  return el("a", { href: addressOf(sectionId, own ?? []), onclick }, children);
}

// The bar that names the picks, and has the lines that sums() returns.
function addSelectionBar(sums) {
  const chip = (kind) =>
    button([el("span", null, described(kind)), el("i", null, "×")], () => select({ [kind]: [] }), {
      class: "chip",
      "aria-label": `Let go of ${shortened(described(kind), 80)}`,
    });
  const draw = () =>
    (selection.size > 0 || unknownPicks.length > 0) &&
    el(
      "div",
      { id: "selection" },
      el(
        "div",
        { class: "chips" },
        pickedKinds().map(chip),
        button("Clear", () => goTo(new Map(), null)),
      ),
      sums()
        .filter(isShown)
        .map((text) => el("p", null, text)),
      unknownPicks.length > 0 &&
        note(`Not in this page: ${shortened(unknownPicks.join(", "), 200)}.`),
    );
  main.before(filled(live("selection", draw), { "aria-live": "polite" }, []));
}
