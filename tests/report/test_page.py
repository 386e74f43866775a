"""The HTML report, in headless Chromium. No step may log to the console or make a request."""

# ruff: noqa: F811

import re
import shutil

import pytest
from support.browser import browser, show, shown, value_of  # noqa: F401
from support.job_builder import ADD, ODD_TEXTS, SOLVER, Job, Rank, gpu_job, odd_job, rich_job
from support.prepared_runs import make_run


def test_the_figures_are_the_jsons(sandbox, show):
    report = sandbox.report(make_run(sandbox, ranks=24))
    page, job = show("run"), report["job"]
    keys = {"Energy": "joules", "Mean power": "mean_watts", "Peak power": "peak_watts"}
    for title, key in (keys | {"Time": "seconds"}).items():
        assert value_of(page.tiles()[title]) == shown(job[key])
    assert page.texts(".finding h3") == [finding["title"] for finding in report["findings"]]
    assert page.texts(".remedy") == [f"Remedy {f['remedy']}" for f in report["findings"]]
    layers = [re.search(r"[\d.]+ .?J", key)[0] for key in page.texts("#power .key")]
    assert sum(map(value_of, layers)) == shown(job["joules"])

    page.run("for (const button of document.querySelectorAll('.more')) button.click()")
    phases = {" > ".join([*p["path"], *filter(None, [p["call"]])]): p for p in report["phases"]}
    for section, name, rows in (
        ("#phases", "Phase", phases),
        ("#ranks", "Rank", {str(rank["rank"]): rank for rank in report["ranks"]}),
        ("#regions", "Region", {region["region"]: region for region in report["regions"]}),
    ):
        table = {row[name].removesuffix(" *"): row for row in page.table(section)}
        assert table.keys() - {"(idle hardware)", "(other processes)"} == rows.keys()
        for key in rows:
            figures = [value_of(table[key][column]) for column in ("Time", "Energy", "± error")]
            assert figures == shown([rows[key][k] for k in ("seconds", "joules", "joules_error")])
    assert page.texts("#nodes td:has(.badge)") == ["node0003high"]
    assert len(page.texts("#nodes .outlier")) == 1
    page.visit_every_view()


def test_the_first_screen_has_the_totals_and_the_findings(show):
    job = Job([Rank({"": (50, 10), "MPI_Wait": (50, 10)}), Rank({"": (100, 10)})])
    job.root |= {"energy_kind": "estimated", "complete": 0}
    page = show(job, "--carbon-intensity", "360", "--price", "1800", "--currency", "<EUR>")
    assert page.texts("header .badge") == ["estimated", "incomplete"]
    assert (page.tiles()["CO₂e"], page.tiles()["Cost"]) == ("200 mg", "1.00 <EUR>")
    assert page.tiles()["pwrwrap’s own cost"] == "0.15%" and len(page.texts(".finding")) == 2
    assert (
        page.run("return document.getElementById('findings').getBoundingClientRect().bottom") < 700
    )


def test_tables_sort_by_number_and_by_name(show):
    watts = {"n10": 3, "n9": 2000, "n100": 0.004, "n2": 50}
    page = show(Job([Rank({"": (100, each)}, node) for node, each in watts.items()]))

    def nodes_after(heading):
        page.click("#ranks th", heading)
        return [row["Node"] for row in page.table("#ranks")]

    assert nodes_after("Energy") == ["n9", "n2", "n10", "n100"]
    assert nodes_after("Energy") == ["n100", "n10", "n2", "n9"]
    assert nodes_after("Node") == ["n2", "n9", "n10", "n100"]
    assert page.texts("th[aria-sort=ascending]") == ["Node"]


def test_the_tree_sorts_within_its_levels_and_folds(show):
    page = show(Job([Rank({"b/x": (1, 1), "b/y": (5, 1), "a/z": (2, 1)})]))

    def regions():
        return "".join(row["Region"] for row in page.table("#regions"))

    assert regions() == "byxaz"
    page.click("#regions th", "Region")
    assert regions() == "azbxy"
    page.click("#regions .twig")
    assert regions() == "abxy"


def test_charts_have_axes_units_and_tooltips(show):
    page = show(rich_job())
    assert page.texts("#power .title") == ["Power (W)", "Time (s)"]
    assert (
        page.texts("#phases .title") == ["Energy (J)"] and len(page.texts("#phases .whisker")) == 3
    )
    assert page.texts("#iterations .title") == ["Energy per iteration (J)", "Iteration"]
    assert page.tooltip("#phases .target")[:2] == ["solve", "1.44 kJ ± 72.0 J"]
    assert page.tooltip("#ranks .cell") == ["solve", "Rank 0 on n0", "720 J in 60.0 s"]
    assert page.texts("#ranks .inset")[:3] == ["720 J", "720 J", "245 J"]
    assert page.tooltip("#power .target")[2] == "GPUs: 16.0 W"
    assert page.tooltip("#iterations .target")[1] in ("30.0 J each", "50.0 J each")
    assert page.tooltip("h1") == []


def test_gauges_domains_and_the_outside_total_show(show):
    page = show(rich_job())
    assert "the total here is 90.0% of that" in page.texts("header .note")[-1]
    assert page.table("#meters")[1]["Remarks"] == "from power readings, shared"
    page.click("#meters .choice button", "Gauges")
    assert page.table("#meters")[0]["Highest"] == "70.0 °C"
    page.click("#phases .choice button", "Gauges")
    assert page.table("#phases")[0]["Frequency"] == "2.40 GHz"
    page.click("#phases .choice button", "By domain")
    assert page.table("#phases")[0]["GPUs"] == "360 J"
    page.visit_every_view()


def test_functions_have_a_flame_graph_source_and_threads(show):
    page = show(rich_job())
    assert page.texts("#functions .key") == ["Phase", "MPI call", "Function"]
    page.click("#functions .choice button", "All phases")
    assert page.texts(".flames .inset") == ["All ranks", "main", SOLVER]
    assert page.tooltip(".flames .mark:last-of-type")[2] == "1.50 kJ, 75.0% of the job"
    assert page.table("#functions")[0]["Share"] == "75.0%"
    assert page.texts(".listing td")[:4] == ["1.50 kJ", "100.0%", "1", SOLVER]
    assert [row["Spun away"] for row in page.table("#threads")] == ["0 J", "20.0 J"]


def test_dark_follows_the_system_until_the_reader_picks_a_theme(show):
    page = show(Job())

    def is_dark():
        colour = page.run("return getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    def prefer(*schemes):
        features = [{"name": "prefers-color-scheme", "value": scheme} for scheme in schemes]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    assert not is_dark()
    prefer("dark")
    assert show("run") and is_dark()
    page.click("#theme")
    assert not is_dark()
    assert show("run") and not is_dark()


@pytest.mark.parametrize("odd", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
def test_users_text_stays_text(show, odd):
    page = show(odd_job(odd))
    page.visit_every_view()
    valid = odd.encode(errors="surrogateescape").decode(errors="replace")
    assert page.texts("h1") == [valid] and f"{valid} = {valid}" in page.texts("#provenance dd")
    assert len(page.texts("script")) == 2 and page.texts("img") == []
    assert page.driver.title != "run" and len(page.texts("section")) >= 8


def test_old_short_and_empty_runs_have_a_page(sandbox, show):
    shutil.copytree(sandbox.source / "tests/data/format-1/merged", sandbox.folder / "old")
    assert show("old").tiles()["Peak power"] == "–"
    sandbox.run("pwrwrap", "-o", "short", "true")
    for run in ("old", "short", Job([Rank({"": (0, 0)})])):
        page = show(run)
        page.visit_every_view()
        assert page.texts("nav a")[-1] == "Provenance"


def test_10000_ranks_on_as_many_nodes_make_a_small_page(sandbox, show):
    def rank(n):
        """Its figures are too many to fit, and none of them is round."""
        phases = {f"p{k}": (9 - k / 2 + n % 97 / 1e3, 10 + n % 89 / 1e3) for k in range(14)}
        return Rank(phases | {"MPI_Wait": (5, 10)} if n != 7777 else {"p0": (100, 30)}, f"n{n}")

    page = show(Job([rank(n) for n in range(10000)]))
    assert 2.5e6 < (sandbox.folder / "page.html").stat().st_size < 3e6
    assert len(page.texts("#ranks .cell")) <= 15 * 128
    page.click("#ranks th", "In MPI")
    page.click("#ranks th", "In MPI")
    assert page.table("#ranks")[0]["Rank"] == "7777"
    assert page.table("#nodes")[0]["Node"] == "n7777high"
    page = show("run", address="#rank=5000&phase=p13")
    assert "so p13 is not shown here" in page.texts("#ranks .note")[0]
    rows = page.saved_rows("#phases")
    joules = sum(seconds * watts for seconds, watts in rank(5000).phases.values())
    assert "(all others)" in [row["Phase"] for row in rows]
    assert sum(float(row["Energy (J)"]) for row in rows) == pytest.approx(joules, rel=2e-4)


def test_thousands_of_long_names_make_a_page_under_5_mb(sandbox, show):
    phases = {("<" * 255, "<" * 255, f"{n:<<255}"): (1, 1) for n in range(4000)}
    job = Job([Rank(phases)]).sample({"<" * 500: 1}, "<" * 255)
    page = show(job)
    assert (sandbox.folder / "page.html").stat().st_size < 5e6
    assert page.texts("#regions .note")[-1] == "The 1,000 largest of 4,002."


def test_a_folder_of_steps(sandbox, show):
    for name, start in (("7.0", 0), ("<b>7.1", 50)):
        Job(start=start, name=name).write(sandbox.folder / "job" / name)
    page = show("job")
    assert page.tiles()["Energy"] == "6.00 kJ" and page.texts("b") == []
    rows = [(row["Step"], row["Counted"]) for row in page.table("#steps")]
    assert rows == [("7.0", "4.00 kJ"), ("<b>7.1", "2.00 kJ")]
    assert page.tooltip("#steps .target") == ["7.0", "./app", "4.00 kJ in 100 s"]


def test_kernels_and_waits_for_the_gpu_are_shown(show):
    page = show(gpu_job())
    rows = page.table("#kernels")
    assert [row["Energy"] for row in rows] == ["32.0 kJ", "8.00 kJ", "4.00 kJ", "1.00 kJ"]
    assert (rows[0]["Launches"], rows[0]["Power"]) == ("20", "400 W")
    page.click("#kernels tr:nth-child(2) .pick")
    assert page.texts("#kernels code") == [ADD]
    assert "step > cudaStreamSynchronize" in [row["Phase"] for row in page.table("#phases")]
    assert any(text.startswith("Waiting for the GPU") for text in page.texts("header .key"))
    page.click("#kernels button", "By launching region")
    assert {row["Region"] for row in page.table("#kernels")} == {"step"}
    page.visit_every_view()


def test_on_a_shared_node_the_headline_is_the_jobs_own_and_the_phases_add_up(show):
    job = Job([Rank(more={"binding": "54-54,60-63"})])
    job.root |= {"rank_joules_error": 50.0, "mpi_joules_error": 23.0}
    page = show(job.spend("other_joules", 700).spend("idle_joules", 300))
    assert page.tiles()["The job’s own energy"] == "1.00 kJ"
    details = page.texts(".tile > :last-child")
    assert details[0] == "± 50.0 J, of 2.00 kJ on shared nodes"
    assert details[4] == "± 2.3 points, of the ranks’ energy"
    assert {row["Phase"]: row["Share"] for row in page.table("#phases")} == {
        "(computation)": "95.0%",
        "MPI_Allreduce": "5.0%",
    }
    assert page.table("#ranks")[0]["CPUs"] == "54,60-63"


def compared(sandbox, browser, *options, **jobs):
    for name, job in jobs.items():
        job.write(sandbox.folder / name)
    sandbox.run("pwrwrap-compare", "--format", "html", "-o", "page.html", *options, *jobs)
    return browser.open(sandbox.folder / "page.html")


def test_a_comparison_names_the_thriftier_and_draws_whole_intervals(sandbox, browser):
    before, after = (
        Job([Rank({"": (100, 10), "io": (1, 1)})]),
        Job([Rank({"": (101, 10), "io": (136, 1)})]),
    )
    page = compared(sandbox, browser, a=before, b=after)
    assert page.texts(".lead")[0].startswith("a used 145 J less than b, which is 12.7% less.")
    assert page.texts("#totals .figure") == ["1.00 kJ", "1.15 kJ"]
    assert [row["Percent"] for row in page.table("#phases")][:2] == ["×136", "+1.0%"]
    assert page.texts("#phases .figure")[1] == "+10.0 J ± 71.1 J"
    script = """const [bar, whisker] = [".bar", ".whisker"]
            .map((kind) => document.querySelectorAll(`#phases ${kind}`)[1].getBBox());
        return [whisker.x - bar.x, whisker.x + whisker.width - bar.x].map((x) => x / bar.width)"""
    assert page.run(script) == shown([1 - 7.11, 1 + 7.11])
    assert "a used 145 J less" in page.printed()


def test_a_sweep_has_the_totals_bars_and_no_negative_zero(sandbox, browser):
    jobs = {}
    for level, watts in (("x", 10), ("y", 9.9999)):
        for repeat in (-1, 1):
            job = jobs[f"{level}{repeat}"] = Job(
                [Rank({"": (100 + repeat, watts)})], name=f"{level}{repeat}"
            )
            job.tables["tags"] = [{"key": "level", "value": level}]
    page = compared(sandbox, browser, "-g", "level", **jobs)
    assert [(row["Change"], row["± error"]) for row in page.table("#settings")] == [
        ("–", "127 J"),
        ("0.0%", "127 J"),
    ]
    assert page.texts(".lead")[0].startswith("level=y used 10.0 mJ ±")
