// The findings, each with its ranks and a link to its evidence.

const LONGEST_OPEN_LIST = 120;

data.findings = data.findings.filter((finding) => !finding.covered_by);

// The section that has this kind in its `evidence`, and what to pick there.
function evidenceLink(finding) {
  const target = sections.find((each) => each.evidence?.[finding.kind]);
  return target && link(target.id, target.evidence[finding.kind](finding), `See ${target.title}`);
}

// All that it concerns; `ranks` has only the first few.
function ranksOfFinding(finding) {
  return (
    finding.rank_list ??
    rangeList([...finding.ranks].sort((a, b) => a - b).map((rank) => [rank, rank]))
  );
}

function namedRanks(finding, index) {
  const list = ranksOfFinding(finding).replace(/,/g, ", ");
  const ranks = sum(rangesOf(list), ([first, last]) => last - first + 1);
  if (list.length > LONGEST_OPEN_LIST)
    return folded(`ranks ${index}`, `All ${plural(ranks, "rank")}`, pickable("rank", list, list));
  return (
    ranks > 0 && el("span", null, ranks > 1 ? "Ranks " : "Rank ", pickable("rank", list, list))
  );
}

// What is at stake on a whole node is not all the job's if others shared that.
function stakeShare(finding) {
  return isShared(data.job) && finding.nodes.length > 0 && finding.ranks.length === 0
    ? `${percent(finding.share)} of the nodes’`
    : percent(finding.joules, data.job.own_joules);
}

function findingCard(finding, index) {
  const nodes = finding.nodes.map((node, at) => [at > 0 && ", ", pickable("node", node, node)]);
  return el(
    "div",
    { class: "finding" },
    el(
      "div",
      { class: "stake" },
      el("strong", null, si(finding.joules, "J")),
      el("span", null, `at stake, ${stakeShare(finding)}`),
    ),
    el(
      "div",
      null,
      el("h3", null, finding.title),
      el("p", null, finding.evidence),
      el("p", { class: "remedy" }, el("b", null, "Remedy "), finding.remedy),
      el(
        "div",
        { class: "evidence" },
        evidenceLink(finding),
        nodes.length > 0 && el("span", null, nodes.length > 1 ? "Nodes " : "Node ", nodes),
        namedRanks(finding, index),
      ),
    ),
  );
}

section({
  id: "findings",
  title: "Findings",
  order: 10,
  draw: () => [
    data.findings.length === 0 &&
      lead(
        "None: no waiting, imbalance, idle hardware, bad binding, start-up cost or throttling stands out.",
      ),
    data.findings.length > 1 &&
      lead("By the energy at stake. Several may concern the same joules."),
    data.findings.map(findingCard),
    foldedWarnings(data.warnings),
  ],
});
