// The marks of a chart: reading and picking them with a pointer, a finger or the keyboard.

const tooltipBox = document.getElementById("tooltip");
const marks = new WeakMap();
const LEAST_DRAG = 6; // pixels; less is a click
let currentMark = null;
let isTouching = false;

// Makes the node a mark, and returns it. Its tooltip has lines(), the first in bold. A click picks
// `action`, which is {kind: values}, or calls it if it is a function.
function tooltip(node, lines, action = null) {
  marks.set(node, { lines, action });
  node.classList.add("mark");
  if (action) node.classList.add("active");
  return node;
}

function marksOf(chart) {
  return [...chart.querySelectorAll(".mark")];
}

function act(mark, isAdding) {
  const { action } = marks.get(mark);
  mark.closest("svg")?.focus({ preventScroll: true });
  if (typeof action === "function") action();
  else if (action) togglePicks(action, isAdding);
}

function hideTooltip() {
  currentMark?.classList.remove("current");
  currentMark = null;
  tooltipBox.hidden = true;
}

// A finger cannot hover, nor hit a narrow mark. So its tooltip stays, and has buttons.
function touchButtons(mark) {
  const all = marksOf(mark.closest(".part"));
  const step = (by) => () =>
    showTooltip(all[clamped(all.indexOf(mark) + by, 0, all.length - 1)], null, true);
  const { action } = marks.get(mark);
  return el(
    "p",
    null,
    button("‹", step(-1), { "aria-label": "Previous" }),
    button("›", step(1), { "aria-label": "Next" }),
    action && button("Pick", () => act(mark, false)),
    action && typeof action !== "function" && button("Add", () => act(mark, true)),
  );
}

// Beside the pointer's event or, without one, beside the mark.
function showTooltip(mark, event, hasButtons = false) {
  const staysPut = hasButtons && !event;
  hideTooltip();
  currentMark = mark;
  mark.classList.add("current");
  tooltipBox.replaceChildren();
  filled(tooltipBox, null, [
    hasButtons && touchButtons(mark),
    marks
      .get(mark)
      .lines()
      .filter(isShown)
      .map((text) => el("div", null, text)),
  ]);
  tooltipBox.classList.toggle("touch", hasButtons);
  tooltipBox.hidden = false;
  if (staysPut) return;
  const { left, right, top, bottom } = mark.getBoundingClientRect();
  const [x, y] = event ? [event.clientX, event.clientY] : [(left + right) / 2, (top + bottom) / 2];
  const place = (at, size, room) =>
    clamped(at + size + 28 > room ? at - size - 14 : at + 14, 0, room - size);
  tooltipBox.style.left = `${place(x, tooltipBox.offsetWidth, innerWidth)}px`;
  tooltipBox.style.top = `${place(y, tooltipBox.offsetHeight, innerHeight)}px`;
}

function markUnder(event) {
  return event.target.closest?.(".mark");
}

document.addEventListener("pointerdown", (event) => (isTouching = event.pointerType !== "mouse"));

document.addEventListener("pointermove", (event) => {
  if (event.pointerType === "touch" || event.composedPath().includes(tooltipBox)) return;
  if (markUnder(event)) showTooltip(markUnder(event), event);
  else if (event.pointerType === "mouse") hideTooltip();
});

document.addEventListener("click", (event) => {
  const mark = markUnder(event);
  if (mark && isTouching) showTooltip(mark, event, true);
  else if (mark) act(mark, addsToPicks(event));
  else if (!event.composedPath().includes(tooltipBox)) hideTooltip();
});

// The shade over a stretch that is being chosen. Its ends are positions in the chart.
function createBrush(frame, chart, onRange) {
  const shade = box(0, frame.top, 0, frame.bottom, { class: "brush" });
  const inside = (position) => clamped(position, frame.left, frame.right);
  let ends = null;
  return {
    show(from, to) {
      ends = [inside(Math.min(from, to)), inside(Math.max(from, to))];
      chart.append(filled(shade, { x: ends[0], width: ends[1] - ends[0] }, []));
    },
    hide() {
      ends = null;
      shade.remove();
    },
    // Returns whether there was a stretch to hand on.
    finish() {
      const range = ends?.map(frame.x.valueAt);
      this.hide();
      if (range) onRange(...range);
      return Boolean(range);
    },
  };
}

function listenForDrags(frame, chart, brush) {
  let start = null;
  const end = () => (start = null);
  filled(
    chart,
    {
      onpointerdown: (event) => (start = event.button === 0 ? frame.pointer(event).x : null),
      onpointermove: (event) => {
        if (start === null || event.buttons === 0) return;
        const { x } = frame.pointer(event);
        if (Math.abs(x - start) < LEAST_DRAG) return brush.hide();
        chart.setPointerCapture(event.pointerId);
        chart.focus({ preventScroll: true });
        brush.show(start, x);
      },
      onpointerup: () => end() ?? brush.finish(),
      onpointercancel: () => end() ?? brush.hide(),
    },
    [],
  );
  chart.classList.add("draggable");
}

// A chart is one stop for the Tab key. Arrows go from mark to mark, with Shift to choose a stretch
// if there is a brush, and Enter picks.
function listenForKeys(chart, state, perRow, brush) {
  const steps = new Map(
    Object.entries({
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -perRow,
      ArrowDown: perRow,
      PageUp: -10 * perRow,
      PageDown: 10 * perRow,
      Home: -Infinity,
      End: Infinity,
    }),
  );
  let anchor = null;

  function move(all, step, isChoosing) {
    anchor = isChoosing ? (anchor ?? all[state.index] ?? all[0]) : null;
    state.index = clamped(
      chart.contains(currentMark) || !Number.isFinite(step) || isChoosing
        ? state.index + step
        : state.index,
      0,
      all.length - 1,
    );
    const mark = all[state.index];
    mark.scrollIntoView({ block: "nearest" });
    showTooltip(mark, null);
    if (!anchor) return brush?.hide();
    const boxes = [anchor, mark].map((each) => each.getBBox());
    brush.show(
      smallest(boxes, (b) => b.x + b.width / 4),
      largest(boxes, (b) => b.x + 0.75 * b.width),
    );
  }

  function leave() {
    anchor = null;
    brush?.hide();
    if (!tooltipBox.classList.contains("touch")) hideTooltip();
  }

  function onkeydown(event) {
    const all = marksOf(chart);
    if (event.key === "Escape") leave();
    if (
      all.length === 0 ||
      event.altKey ||
      !(steps.has(event.key) || ["Enter", " "].includes(event.key))
    )
      return;
    event.preventDefault();
    if (chart.contains(currentMark)) state.index = all.indexOf(currentMark);
    if (steps.has(event.key)) move(all, steps.get(event.key), brush && event.shiftKey);
    else if (!brush?.finish() && chart.contains(currentMark)) act(currentMark, addsToPicks(event));
  }

  filled(chart, { tabindex: 0, onkeydown, onblur: leave }, []);
}
