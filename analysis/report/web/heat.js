// The colours of heat maps.

// It rises steadily in lightness, so it needs no sense of hue.
const VIRIDIS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];
const COLOUR_BAR_ROOM = 28; // the topMargin of a plot that has one

// Each gives a cell's paint and that of its text, at a share from 0 to 1 of the way up its scale.

function rising(share) {
  const place = clamped(share || 0, 0, 1) * (VIRIDIS.length - 1);
  const step = Math.min(Math.floor(place), VIRIDIS.length - 2);
  const mixed = VIRIDIS[step].map((low, i) =>
    Math.round(low + (VIRIDIS[step + 1][i] - low) * (place - step)),
  );
  return { paint: { fill: `rgb(${mixed.join(",")})` }, ink: share > 0.55 ? "#000" : "#fff" };
}

// The middle is clear, so it suits either theme.
function diverging(share) {
  const paint = { fill: colour(share > 0.5 ? 5 : 0), "fill-opacity": Math.abs(2 * share - 1) || 0 };
  return { paint, ink: "var(--ink)" };
}

// Above the frame, at its right. text(value) names the ends.
function addColourBar(frame, { shade, low, high, text }) {
  const [slices, sliceWidth] = [40, 4];
  const right = frame.right - textWidth(text(high)) - 6;
  const [left, y] = [right - slices * sliceWidth, frame.top - 16];
  frame.add(
    box(left, y - 5, right, y + 5, { class: "ground" }),
    Array.from({ length: slices }, (_, i) =>
      box(left + i * sliceWidth, y - 5, left + (i + 1) * sliceWidth, y + 5, {
        class: "swath",
        ...shade((i + 0.5) / slices).paint,
      }),
    ),
    label(left - 6, y, text(low), "end", { class: "tick" }),
    label(right + 6, y, text(high), "start", { class: "tick" }),
  );
}
