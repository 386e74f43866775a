// Saves a chart as SVG or PNG, and a table as CSV.

const PNG_SCALE = 3; // about 300 dots per inch at the size on the screen
const SAVED_STYLES = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "font-size",
  "font-weight",
  "shape-rendering",
];

function download(name, extension, blob) {
  const stem = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 60);
  const href = URL.createObjectURL(blob);
  el("a", { href, download: `pwrwrap-${stem}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// Neither XML nor a spreadsheet takes them.
function withoutControls(text) {
  return text.replace(/[^\t\n\P{Cc}]|[\ufffe\uffff]/gu, "?");
}

// A copy in which what the style sheet says is written out as attributes, so that any program
// draws it alike. Text loses its halo, which many programs would paint over it.
function standalone(node, inherited = {}) {
  if (node.nodeType === Node.TEXT_NODE) return withoutControls(node.data);
  if (node.matches(".target, .brush")) return null;
  const [copy, computed] = [node.cloneNode(false), getComputedStyle(node)];
  const own = Object.fromEntries(
    SAVED_STYLES.map((name) => [name, computed.getPropertyValue(name)]),
  );
  if (node.tagName === "text") own.stroke = "none";
  for (const name of [...SAVED_STYLES, "class", "style", "tabindex", "role", "aria-label"])
    copy.removeAttribute(name);
  for (const name of SAVED_STYLES)
    if (own[name] !== inherited[name]) copy.setAttribute(name, own[name]);
  if (computed.opacity !== "1") copy.setAttribute("opacity", computed.opacity);
  return filled(
    copy,
    null,
    [...node.childNodes].map((child) => standalone(child, own)),
  );
}

// Always light, for a paper or a slide. It has a title, and names the run and the picks.
function pictureOf(chart, title, follows) {
  const { dataset } = document.documentElement;
  const theme = dataset.theme;
  hideTooltip();
  dataset.theme = "light";
  const copy = standalone(chart);
  dataset.theme = theme;
  const [margin, top] = [12, 50];
  const [width, height] = [
    chart.viewBox.baseVal.width + 2 * margin,
    chart.viewBox.baseVal.height + top + margin,
  ];
  const picks = pickedKinds()
    .filter((kind) => follows.includes(kind))
    .map(described);
  const text = (y, words, more) => label(margin, y, withoutControls(words), "start", more);
  const picture = svg(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      "font-family": "Roboto, Helvetica, Arial, sans-serif",
    },
    svg("title", null, withoutControls(title)),
    box(0, 0, width, height, { fill: "#fff" }),
    text(18, fitted(title, 0.8 * width), { "font-size": 14, "font-weight": 600, fill: "#1a222b" }),
    text(
      36,
      fitted([main.querySelector("h1").textContent, ...picks].join(" · "), width - 2 * margin),
      { "font-size": 12, fill: "#586573" },
    ),
    filled(copy, { x: margin, y: top, overflow: "visible" }, []),
  );
  return {
    width,
    height,
    text: `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(picture)}\n`,
  };
}

function saveSvg(name, picture) {
  download(name, "svg", new Blob([picture.text], { type: "image/svg+xml" }));
}

async function savePng(name, { width, height, text }) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(text)}`;
  await image.decode();
  const canvas = el("canvas", { width: PNG_SCALE * width, height: PNG_SCALE * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(name, "png", blob));
}

function chartButtons(chart, title) {
  const { follows } = partBeingDrawn;
  const saver = (format, save) =>
    button(format, () => save(title, pictureOf(chart, title, follows)), {
      "aria-label": `Save ${title} as ${format}`,
    });
  return [saver("SVG", saveSvg), saver("PNG", savePng)];
}

// As pw_append_csv does, it keeps text from becoming a formula.
function csvField(value) {
  if (typeof value === "number")
    return Number.isFinite(value) ? `${Number(value.toPrecision(10))}` : "";
  const text = withoutControls(`${value ?? ""}`).replace(/^(?=\s*[=+\-@])/, "'");
  return /[",;\t\n]/.test(text) ? `"${text.replace(/"/g, '""')}"` : text;
}

function saveCsv(name, lines) {
  download(
    name,
    "csv",
    new Blob(
      lines.map((fields) => `${fields.map(csvField).join(",")}\n`),
      { type: "text/csv" },
    ),
  );
}
