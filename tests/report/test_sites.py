"""Call sites and partners in findings, tables, the page and comparisons, from chosen figures."""

import csv
import json
import re

import pytest
from support.browser import browser, show  # noqa: F401
from support.job_builder import ODD_TEXTS, Job, Rank

WATTS = 10


def site(call, line, seconds, messages, size=8, **more):
    return {
        "call": call,
        "line": line,
        "seconds": seconds,
        "messages": messages,
        "size": size,
    } | more


def job_with(*sites, nodes=("n0", "n1")):
    """Each rank runs for 100 s, and has each site with these figures."""
    phases = {"": (100 - sum(own["seconds"] for own in sites), WATTS)}
    for own in sites:
        phases[own["call"]] = (phases.get(own["call"], (0,))[0] + own["seconds"], WATTS)
    job, count = Job([Rank(phases, node) for node in nodes]), len(nodes)
    job.tables |= {"sites": [], "rank_sites": [], "site_sizes": []}
    for row, own in enumerate(sites):
        joules, messages = float(own["seconds"] * WATTS), own["messages"]
        part = {"calls": own.get("calls", messages), "seconds": float(own["seconds"])}
        part |= {"joules": joules, "joules_error": joules / 10}
        part |= {"messages": messages, "bytes": messages * own["size"]}
        whole = {key: value * count for key, value in part.items()}
        name = {"call": own["call"], "line": own["line"], "rank_count": count, "offset": 4096}
        name |= {"function": "exchange", "file": "/src/halo.c", "module": "app"}
        name |= dict.fromkeys(("function", "file", "module"), own["text"]) if "text" in own else {}
        job.tables["sites"].append(name | whole)
        job.tables["rank_sites"] += [{"rank": rank, "site": row} | part for rank in range(count)]
        size = {"site": row, "size_class": own["size"].bit_length()}
        job.tables["site_sizes"] += [size | whole] * (messages > 0)
    job.tables["rank_sites"].sort(key=lambda part: part["rank"])
    ring = [{"from": r, "to": (r + 1) % count, "bytes": 1000 * (r + 1)} for r in range(count)]
    job.tables["rank_matrix"] = [cell | {"width": 1, "messages": 5} for cell in ring]
    job.tables["node_matrix"] = [{"from": 0, "to": -1, "width": 1, "messages": 1, "bytes": 7}]
    return job


def small_messages(sandbox, *sites):
    report = sandbox.report(job_with(*sites).write(sandbox.folder / "run"))
    return [finding for finding in report["findings"] if finding["kind"] == "small-messages"]


def test_a_flood_is_found_with_its_line_and_the_energy_of_both_ends(sandbox):
    (finding,) = small_messages(
        sandbox,
        site("MPI_Send", 41, 2, 5_000_000),
        site("MPI_Recv", 57, 3, 5_000_000, size=4096),
        site("MPI_Recv", 80, 30, 100),
    )
    assert finding["joules"] == pytest.approx(2 * (2 + 3) * WATTS)
    assert "halo.c:41" in finding["title"] and finding["ranks"] == [0, 1]
    assert "MPI_Send at halo.c:41 in exchange sends 10000000 messages of 8 B" in finding["evidence"]


@pytest.mark.parametrize(
    "sites",
    [
        [site("MPI_Send", 41, 20, 5_000_000, size=256)],
        [site("MPI_Send", 41, 20, 9_000)],
        [site("MPI_Send", 41, 1, 5_000_000)],
        [site("MPI_Send", 41, 0.1, 100_000), site("MPI_Recv", 57, 50, 100_000)],
        [site("MPI_Allreduce", 41, 10, 5_000_000)],
        [site("MPI_File_write", 41, 20, 5_000_000)],
    ],
    ids=["large", "few", "cheap", "waited for", "a solver's reduction", "a file"],
)
def test_other_messages_are_no_flood(sandbox, sites):
    assert small_messages(sandbox, *sites) == []


def test_a_flood_of_collectives_has_its_own_remedy(sandbox):
    (finding,) = small_messages(sandbox, site("MPI_Bcast", 9, 20, 5_000_000))
    assert finding["joules"] == pytest.approx(400) and "one array" in finding["remedy"]


THREE = [
    site("MPI_Recv", 10, 2, 10),
    site("MPI_Recv", 20, 19, 30, 1024),
    site("MPI_Recv", 30, 9, 10),
]


def table(sandbox, view, run):
    text = sandbox.run("pwrwrap-report", "--format", "csv", "--by", view, run).stdout
    return list(csv.DictReader(text.splitlines(keepends=True)))


def test_the_tables_in_csv_and_text(sandbox):
    run = job_with(*THREE).write(sandbox.folder / "run")
    columns = ("line", "calls", "joules", "bytes", "wait_seconds")
    assert [tuple(row[key] for key in columns) for row in table(sandbox, "site", run)] == [
        ("20", "60", "380", "61440", ""),
        ("30", "20", "180", "160", ""),
        ("10", "20", "40", "160", ""),
    ]
    sizes = [(r["line"], r["least_bytes"], r["most_bytes"]) for r in table(sandbox, "size", run)]
    assert sizes == [("10", "8", "15"), ("20", "1024", "2047"), ("30", "8", "15")]
    columns = ("matrix", "sender", "receiver", "sender_node", "bytes")
    assert [tuple(row[key] for key in columns) for row in table(sandbox, "partner", run)] == [
        ("rank", "0", "1", "", "1000"),
        ("rank", "1", "0", "", "2000"),
        ("node", "0", "", "n0", "7"),
    ]
    text = sandbox.run("pwrwrap-report", "--by", "site", "--top", "1", run).stdout
    assert re.search(r"halo.c:20 in exchange\n  mean 1.02 kB +60 +61.4 kB +38.0 s +- +380 J", text)
    assert re.search(r"^\(2 more\) +40 +320 B +22.0 s +- +220 J", text, re.M)
    text = sandbox.run("pwrwrap-report", "--by", "partner", run).stdout
    assert re.search(r"^1 +0 +direct +5 +2.00 kB +66.7%$", text, re.M)
    assert re.search(r"^n0 +\(unknown\) +direct", text, re.M)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("rank_sites", {"site": 3}),
        ("site_sizes", {"size_class": 41}),
        ("rank_matrix", {"to": 2}),
        ("node_matrix", {"width": 0}),
    ],
)
def test_a_row_that_refers_to_nothing_is_refused(sandbox, name, change):
    job = job_with(*THREE)
    job.tables[name][0] |= change
    done = sandbox.run("pwrwrap-report", job.write(sandbox.folder / "run"), check=False)
    assert done.returncode == 1 and "damaged" in done.stderr


def test_the_page_leads_from_a_finding_to_its_site_sizes_and_partners(show):  # noqa: F811
    page = show(job_with(*THREE, site("MPI_Send", 41, 10, 5_000_000), nodes=["n0", "n0", "n1"]))
    first = page.table("#sites")[0]
    assert (first["Site"], first["Bytes"], first["Energy"]) == (
        "MPI_Recv halo.c:20",
        "92.2 kB",
        "570 J",
    )
    assert page.tooltip("#partners .cell") == ["From rank 0 to 1", "1.00 kB in 5 messages"]
    page.click("#partners .cell")
    assert page.table("#sites")[0]["Energy"] == "190 J"
    assert [(row["From"], row["To"]) for row in page.table("#partners")] == [("2", "0"), ("0", "1")]
    page.click("#findings a", "See Call sites")
    page.click("#sites .choice button", "By size of message")
    assert page.table("#sites") == [{"Size": "8-15 B", "Messages": "15,000,000", "Bytes": "120 MB"}]
    page.visit_every_view()


def test_odd_names_stay_text(sandbox, show):  # noqa: F811
    sites = [site("MPI_Send", 1 + n, 2, 5_000_000, text=text) for n, text in enumerate(ODD_TEXTS)]
    run = job_with(*sites, nodes=ODD_TEXTS[:3]).write(sandbox.folder / "odd")
    for view in ("site", "size", "partner", "finding"):
        text = sandbox.run("pwrwrap-report", "--by", view, run).stdout
        assert not re.search("[\x1b\x9b]", text) and max(map(len, text.splitlines())) <= 80
    assert not any(row["function"].startswith("=") for row in table(sandbox, "site", run))
    page = show(run)
    page.visit_every_view()
    assert page.run("return document.title") != "run"


def compared(sandbox, before, after):
    runs = [
        job_with(*before).write(sandbox.folder / "a"),
        job_with(*after).write(sandbox.folder / "b"),
    ]
    text = sandbox.run("pwrwrap-compare", "--format", "json", *runs).stdout
    return json.loads(text)["comparisons"][0]["sites"]


def test_a_comparison_follows_sites_whose_lines_have_moved(sandbox):
    moved = [
        site("MPI_Recv", 20, 2, 10),
        site("MPI_Recv", 30, 1, 3, 1024),
        site("MPI_Recv", 40, 9, 10),
    ]
    changed, *same = compared(sandbox, THREE, moved)
    assert (changed["call"], changed["line"], changed["joules"]["change"]) == ("MPI_Recv", 20, -360)
    assert changed["bytes"] == {"before": 61440, "after": 6144}
    assert [row["joules"]["change"] for row in same] == [0, 0]
    assert re.search(
        r"^MPI_Recv halo.c:20 +380 J +20.0 J", sandbox.run("pwrwrap-compare", "a", "b").stdout, re.M
    )


def test_a_comparison_goes_by_lines_if_a_site_has_gone(sandbox):
    rows = compared(sandbox, THREE, [THREE[0], THREE[2]])
    assert {row["line"]: row["joules"]["after"] for row in rows} == {10: 40, 20: 0, 30: 180}
