// What the bar of picks says about them.

// Whole nodes are set against all that the nodes drew, and the rest against the job's own energy.
function shareText(joules, isOfNodes) {
  const { job } = data;
  const whole = !isShared(job) ? "the total" : isOfNodes ? "the nodes’ total" : "the job’s own";
  return `${percent(joules, isOfNodes ? job.joules : job.own_joules)} of ${whole}`;
}

function energySentence(subject, figures, isOfNodes = false) {
  const { joules, joules_error: error, seconds } = figures;
  const time =
    Number.isFinite(seconds) && seconds > 0 ? `, in ${duration(seconds)} of ranks’ time` : "";
  return [
    `${subject}: `,
    el("b", null, withError(joules, error, "J")),
    `, ${shareText(joules, isOfNodes)}${time}`,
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
      true,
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
    `, ${shareText(joules, true)}`,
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
