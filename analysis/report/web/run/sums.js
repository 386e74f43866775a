// What the bar of picks says about them.

function energySentence(subject, figures) {
  const { joules, joules_error: error, seconds } = figures;
  const time =
    Number.isFinite(seconds) && seconds > 0 ? `, in ${duration(seconds)} of ranks’ time` : "";
  return [
    `${subject}: `,
    el("b", null, withError(joules, error, "J")),
    `, ${percent(joules, data.job.joules)} of the total${time}`,
  ];
}

function totalsOf(rows) {
  const total = (figure) =>
    rows.every((row) => Number.isFinite(row[figure])) ? sum(rows, (row) => row[figure]) : null;
  return {
    joules: total("joules"),
    joules_error: total("joules_error"),
    seconds: total("seconds"),
  };
}

function ranksSentence(part) {
  const ranks = chosenRanks();
  if (ranks.length === 0) return "No rank is within both the picked ranks and the picked nodes.";
  const subject = hasPickedRanks() ? plural(rankCount(ranks), "rank") : "all ranks";
  if (part && !hasPickedRanks())
    return energySentence(`${part.name} on ${subject}`, totalsOf(part.rows));
  if (part?.figures)
    return energySentence(`${part.name} on ${subject}`, addedUp(part.figures, ranks));
  return energySentence(part ? `All of ${subject}` : subject, totalsOf(ranks));
}

function nodesSentence() {
  const nodes = nodeRows.filter((node) => picked("node").has(node.name));
  return (
    nodes.length === picked("node").size &&
    energySentence(
      `${plural(nodes.length, "whole node")}, with idle hardware and other processes`,
      { ...totalsOf(nodes), seconds: null },
    )
  );
}

function stretchSentence(stretch) {
  const joules = sum(data.power.kinds, (kind) => joulesWithin(stretch, kind.joules));
  const rows = phasesWithin(stretch);
  const ofRows = (test) =>
    si(
      sum(rows.filter(test), (row) => row.joules),
      "J",
    );
  return [
    `${described("time")}, ${data.job.nodes > 1 ? "all nodes" : "the node"}: `,
    el("b", null, si(joules, "J")),
    " at ",
    el("b", null, si(joules / (stretch.to - stretch.from), "W")),
    `, ${percent(joules, data.job.joules)} of the total`,
    rows.length > 0 && isShared(data.job) && `; the ranks used ${ofRows((row) => !row.isOverhead)}`,
    rows.length > 0 &&
      selection.has("phase") &&
      pickedRows("phase").every(isOnTimeline) &&
      `; the picked phases used ${ofRows((row) => picked("phase").has(row.key))}`,
  ];
}

addSelectionBar(() => {
  const [stretch, part] = [pickedStretch(), pickedPart()];
  return [
    stretch && stretchSentence(stretch),
    (part || hasPickedRanks()) && [stretch && "Over the whole run, ", ranksSentence(part)],
    selection.has("node") && !selection.has("rank") && !part && nodesSentence(),
  ];
});
