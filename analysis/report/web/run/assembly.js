// The instructions of the largest functions, from data.assembly.

function assemblyLoopPlace(loop) {
  if (!loop.first_line) return `offset ${loop.offset.toString(16)}`;
  const last = loop.last_line > loop.first_line ? `–${loop.last_line}` : "";
  return `${loop.file.split("/").pop()}:${loop.first_line}${last}`;
}

function assemblyLoops(code) {
  const loops = code.loops
    .map((loop, index) => ({ ...loop, number: index + 1 }))
    .filter((loop) => loop.joules > 0);
  return (
    loops.length > 0 &&
    table(
      [
        numberColumn("Loop", (loop) => loop.number, String),
        textColumn("Without its inner loops", assemblyLoopPlace),
        numberColumn("Depth", (loop) => loop.depth, String),
        energyColumn("Energy", (loop) => loop.joules),
        shareColumn("Share", (loop) => loop.joules, code.joules),
        numberColumn("Vectorised", (loop) => loop.vector_share, percent),
      ],
      byEnergy(loops),
      { limit: 6 },
    )
  );
}

// A row is null for a gap, or a source line, or an instruction, whose place is a number.
function assemblyRows(code) {
  const isInstruction = (row) => typeof row?.[3] === "number";
  const most = largest(code.rows.filter(isInstruction), ([joules]) => joules);
  return code.rows.map((row, at) => {
    if (!row) return el("tr", null, el("td", { colspan: 4 }, "⋮"));
    const [joules, loop, depth, place, text, arithmetic, loads] = row;
    const heat = isInstruction(row) && joules > 0 ? 0.06 + (0.4 * joules) / most : 0;
    const number = loop > 0 && code.rows[at - 1]?.[1] !== loop ? String(loop) : "";
    return el(
      "tr",
      { class: isInstruction(row) ? "instruction" : "source-line", style: `--heat: ${heat}` },
      el("td", null, joules > 0 && si(joules, "J")),
      el("td", null, joules > 0 && percent(joules, code.joules)),
      el("td", null, `${number.padStart(2)} ${"│".repeat(Math.max(0, Math.min(depth, 8)))}`),
      el(
        "td",
        null,
        isInstruction(row) ? `  ${place.toString(16)}  ${text}` : `${place}  ${text.trim()}`,
        arithmetic && el("small", null, `  ${arithmetic}`),
        loads && el("small", null, `  loads: ${loads}`),
      ),
    );
  });
}

function assemblyListing(code, index) {
  const bits = code.vector_bits ? `, in up to ${code.vector_bits} bits` : "";
  const vectors =
    code.vector_share === null
      ? "no floating-point or vector arithmetic was sampled"
      : `${percent(code.vector_share, 1, 0)} of the arithmetic is vectorised${bits}`;
  const save = () =>
    saveCsv(`assembly ${code.function}`, [
      ["Energy (J)", "Loop", "Depth", "Line or offset", "Text", "Arithmetic", "Loads"],
      ...code.rows.filter(Boolean).map((row) => [...row, "", ""].slice(0, 7)),
    ]);
  return folded(
    `assembly ${functionId(code.function, code.module)} ${selection.has("function")}`,
    [el("code", null, code.function), ` ${si(code.joules, "J")}`],
    [
      el(
        "div",
        { class: "tools" },
        button("CSV", save, { "aria-label": `Save the assembly of ${code.function} as CSV` }),
      ),
      facts([
        ["Sampled", code.method_text],
        ["Vectors", vectors],
        ["Loads", code.loads_text],
      ]),
      assemblyLoops(code),
      el(
        "div",
        { class: "listing scroll", tabindex: 0 },
        el("table", null, el("tbody", null, assemblyRows(code))),
      ),
    ],
    { isOpen: index === 0, kind: "assembly" },
  );
}

function drawAssembly() {
  const { rows, total } = data.assembly;
  const isWanted = (code) =>
    isPicked("function", functionKeys.get(functionId(code.function, code.module)));
  const shown = selection.has("function") ? rows.filter(isWanted) : rows;
  return [
    lead(
      "The source lines and instructions of each function, with what is inlined into it. A bar on the left marks each loop.",
    ),
    shown.length > 0
      ? shown.map(assemblyListing)
      : note("The page has no instructions of what is picked."),
    rows.length < total &&
      note(`pwrwrap-report --function has ${plural(total - rows.length, "more function")}.`),
  ];
}

section({
  id: "assembly",
  title: "Assembly",
  order: 84,
  when: data.assembly,
  follows: ["function"],
  draw: drawAssembly,
});
