// Who sent how much to whom, from data.matrices.

const MOST_MATRIX_SIZE = 560; // pixels

function matrixCells(matrix) {
  const side = matrix.names.length;
  const [bytes, messages] = [
    unpacked(matrix.bytes, side * side),
    unpacked(matrix.messages, side * side),
  ];
  return bytes.map((_, at) => ({
    from: Math.floor(at / side),
    to: at % side,
    bytes: bytes[at],
    messages: messages[at],
  }));
}

function matrixKind(matrix) {
  return matrix.is_by_node ? "node" : "rank";
}

function isPickedEnd(matrix, index) {
  if (matrix.is_by_node) return matrix.width > 1 || nodeTest()(matrix.names[index]);
  return (
    !hasPickedRanks() ||
    rankRowsIn(index * matrix.width, (index + 1) * matrix.width - 1).some(isChosen)
  );
}

// Senders run down, and receivers to the right. The colours go by the logarithm of the bytes.
function matrixChart(matrix, cells, title) {
  const { names } = matrix;
  const left = 34 + clamped(largest(names, textWidth), 16, 0.25 * pageWidth());
  const pitch = Math.min(Math.min(pageWidth() - left - 10, MOST_MATRIX_SIZE) / names.length, 72);
  const size = pitch * names.length;
  const frame = sketch({ title, height: COLOUR_BAR_ROOM + size + 44 });
  const [top, bottom, right] = [
    frame.top + COLOUR_BAR_ROOM,
    frame.top + COLOUR_BAR_ROOM + size,
    left + size,
  ];
  const high = Math.max(
    largest(cells, (cell) => cell.bytes),
    1,
  );
  const low = clamped(
    smallest(cells, (cell) => cell.bytes),
    Math.max(high / 1e6, 1),
    high,
  );
  const cellMark = (cell) => {
    const [x, y, gap] = [left + cell.to * pitch, top + cell.from * pitch, pitch > 12 ? 1 : 0];
    const { paint, ink } = rising(
      high > low ? Math.log(Math.max(cell.bytes, low) / low) / Math.log(high / low) : 1,
    );
    const lines = () => [
      `From ${matrixKind(matrix)} ${names[cell.from]} to ${names[cell.to]}`,
      `${si(cell.bytes, "B")} in ${plural(cell.messages, "message")}`,
    ];
    const pick = (!matrix.is_by_node || matrix.width === 1) && {
      [matrixKind(matrix)]: names[cell.from],
    };
    return [
      tooltip(
        box(x, y, x + pitch - gap, y + pitch - gap, {
          class: "cell",
          ...paint,
          opacity: !cell.isPicked && 0.25,
        }),
        lines,
        pick || null,
      ),
      pitch > 60 &&
        label(x + pitch / 2, y + pitch / 2, si(cell.bytes, "B"), "middle", {
          class: "inset",
          style: `fill: ${ink}`,
        }),
    ];
  };
  const every = (room) => 2 ** Math.max(Math.ceil(Math.log2(room / pitch)), 0);
  const [rowStep, columnStep] = [every(LINE_HEIGHT), every(left - 24)];
  const tick = (x, y, name, anchor) =>
    label(x, y, fitted(name, left - 32), anchor, { class: "tick" });
  frame.add(
    box(left, top, right, bottom, { class: "ground" }),
    cells.map(cellMark),
    names.map((name, index) => [
      index % rowStep === 0 && tick(left - 6, top + (index + 0.5) * pitch, name, "end"),
      index % columnStep === 0 && tick(left + (index + 0.5) * pitch, bottom + 12, name, "middle"),
    ]),
    label((left + right) / 2, bottom + 33, `To ${matrixKind(matrix)}`, "middle", {
      class: "title",
    }),
    label(0, 0, `From ${matrixKind(matrix)}`, "middle", {
      transform: `translate(8 ${(top + bottom) / 2}) rotate(-90)`,
      class: "title",
    }),
  );
  addColourBar(
    { ...frame, top, right: Math.min(Math.max(right, left + 280), pageWidth()) },
    { shade: rising, low, high, text: (bytes) => si(bytes, "B") },
  );
  return frame.node;
}

function matrixView(matrix, title) {
  const isPickedAt = matrix.names.map((_, index) => isPickedEnd(matrix, index));
  const cells = matrixCells(matrix)
    .filter((cell) => cell.messages > 0)
    .map((cell) => ({ ...cell, isPicked: isPickedAt[cell.from] || isPickedAt[cell.to] }));
  const total = sum(cells, (cell) => cell.bytes) + matrix.unknown_bytes;
  return [
    note(
      matrix.is_collective
        ? "From each rank to those that its data is meant for. MPI’s algorithms send less than that, by other ways. "
        : "Point-to-point messages, one-sided calls and neighbourhood collectives. ",
      matrix.width > 1 && `A cell is for ${plural(matrix.width, matrixKind(matrix))} each way. `,
      matrix.unknown_bytes > 0 && `Another ${si(matrix.unknown_bytes, "B")} had unknown partners.`,
    ),
    cells.length > 0 && matrixChart(matrix, cells, title),
    table(
      [
        textColumn("From", (cell) => matrix.names[cell.from]),
        textColumn("To", (cell) => matrix.names[cell.to]),
        numberColumn("Messages", (cell) => cell.messages),
        siColumn("Bytes", (cell) => cell.bytes, "B"),
        siColumn("Mean size", (cell) => cell.bytes / cell.messages, "B"),
        shareColumn("Share", (cell) => cell.bytes, total),
      ],
      cells.filter((cell) => cell.isPicked).sort((a, b) => b.bytes - a.bytes),
      { limit: 8 },
    ),
  ];
}

section({
  id: "partners",
  title: "Who sends to whom",
  order: 52,
  when: data.matrices.length > 0,
  follows: ["rank", "node"],
  draw: () =>
    choice(
      Object.fromEntries(
        data.matrices.map((matrix) => {
          const title = `${matrix.is_collective ? "Collectives" : "Messages"} by ${matrixKind(matrix)}`;
          return [title, () => matrixView(matrix, title)];
        }),
      ),
    ),
});
