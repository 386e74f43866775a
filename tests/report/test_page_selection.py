"""Picking ranks, nodes, phases, kernels, functions and time in the page, in headless Chromium."""

# ruff: noqa: F811

import h5py
from pytest import approx
from support.browser import browser, show, shown, value_of  # noqa: F401
from support.job_builder import GEMM, SOLVER, Job, Rank, gpu_job, odd_job, rich_job
from support.prepared_runs import make_run


def uneven_job(ranks=4, per_node=2):
    """Rank n spends 100 (n + 1) J in solve, 20 J in its halo and 30 J waiting there."""
    return Job(
        [
            Rank(
                {
                    "solve": (10, 10 * (n + 1)),
                    "solve/halo": (2, 10),
                    "solve/halo/MPI_Wait": (3, 10),
                },
                f"n{n // per_node}",
            )
            for n in range(ranks)
        ]
    )


def two_act_job():
    """load draws 10 W for 4 s, and then solve 40 W for 6 s. Idle hardware draws 5 W throughout."""
    job = Job([Rank({"load": (4, 10), "solve": (6, 40)})]).spend("idle_joules", 50)
    job.set_power(*[(1, {"package": 15 if second < 4 else 45}) for second in range(10)])
    job.tables["phase_power"] = [
        {"phase": phase, "start_seconds": float(second), "seconds": 1.0, "joules": joules}
        for second in range(10)
        for phase, joules in ((-1, 5.0), (0, 10.0) if second < 4 else (1, 40.0))
    ]
    return job


def energies(page, section, name):
    return {row[name].removesuffix(" *"): row["Energy"] for row in page.table(section)}


def sums(page):
    return page.texts("#selection b")


def step(number):
    return f"#power .target:nth-child({number + 1} of .target)"


def test_a_picked_rank_narrows_phases_regions_and_nodes(show):
    page = show(uneven_job())
    page.click("#ranks .pick", "2")
    assert page.address() == "#ranks&rank=2" and sums(page) == ["350 J ± 17.5 J"]
    assert energies(page, "#phases", "Phase") == {
        "solve": "300 J",
        "solve > halo > MPI_Wait": "30.0 J",
        "solve > halo": "20.0 J",
    }
    assert energies(page, "#regions", "Region") == {"solve": "350 J", "halo": "50.0 J"}
    assert page.texts("#nodes .pick") == page.texts("#meters .pick") == ["n1"]
    page.click("#phases .choice button", "By MPI call")
    assert energies(page, "#phases", "MPI call") == {"(outside MPI)": "320 J", "MPI_Wait": "30.0 J"}
    page.click("#ranks .pick", "2")
    assert page.address() == "#ranks" and sums(page) == []


def test_picks_add_up_and_the_address_brings_them_back(show):
    page = show(uneven_job())
    page.click("#ranks .pick", "0")
    page.run("arguments[0].focus()", page.find("#ranks .pick", "3"))
    page.press("SHIFT+ENTER")
    page.click("#phases .pick", "solve")
    assert page.address() == "#phases&rank=0,3&phase=solve"
    assert sums(page) == ["500 J ± 25.0 J"]
    assert page.texts("#ranks tfoot td")[:4] == ["2 picked", "", "", "500 J"]
    assert sorted(row["In solve"] for row in page.table("#nodes")) == ["100 J", "400 J"]

    page.driver.back()
    assert sums(page) == ["600 J ± 30.0 J"]
    page = show("run", address="#ranks&node=n1&phase=solve+%3E+halo&rank=9&colour=red")
    assert page.texts(".chip span") == ["Node n1", "Phase solve > halo"]
    assert sums(page) == ["40.0 J ± 2.00 J"]
    assert page.texts("#selection .note") == ["Not in this page: rank 9, colour red."]
    assert page.run("return document.activeElement.id") == "ranks"


def test_a_region_picks_its_phases_and_a_cell_its_rank_and_phase(show):
    page = show(uneven_job())
    page.click("#regions .pick", "halo")
    assert sums(page) == ["200 J ± 10.0 J"]
    page.click("#selection button", "Clear")
    page.click("#ranks .cell")
    assert page.texts(".chip span") == ["Rank 0", "Phase solve"]
    page.drag("#ranks .target:nth-child(2 of .target)", "#ranks .target:nth-child(4 of .target)")
    assert page.address() == "#ranks&phase=solve&rank=1-3" and sums(page) == ["900 J ± 45.0 J"]


def test_a_dragged_stretch_has_its_energy_power_and_phases(show):
    page = show(two_act_job())
    page.drag(step(2), step(5))
    assert page.address() == "#power&time=2-6" and sums(page) == ["120 J", "30.0 W"]
    assert energies(page, "#phases", "Phase") == {
        "solve": "80.0 J",
        "load": "20.0 J",
        "(idle hardware)": "20.0 J",
    }
    assert energies(page, "#regions", "Region") == {"solve": "80.0 J", "load": "20.0 J"}
    assert len(page.texts("#power .target")) == 4
    assert page.texts("#ranks h2 small") == ["not narrowed by time"]
    page.click("#power .choice button", "By phase")
    assert page.texts("#power .key") == ["load 20.0 J", "solve 80.0 J", "(idle hardware) 20.0 J"]
    page.click("#power button", "Whole run")
    assert len(page.texts("#power .target")) == 10


def test_a_stretch_can_be_typed_or_chosen_with_keys_or_a_finger(show, browser):
    page = show(two_act_job())
    page.run("arguments[0].select()", page.find(".stretch input"))
    page.press("3.5", "TAB", "4.5", "ENTER")
    assert sums(page) == ["30.0 J", "30.0 W"]
    page.click("#selection .chip")
    page.run("arguments[0].focus()", page.find("#power svg"))
    page.press("END", "SHIFT+LEFT", "SHIFT+LEFT", "ENTER")
    assert page.address() == "#power&time=7-10"
    browser.use_a_phone()
    page = show("run")
    page.touch(step(1), step(4), step(6))
    assert page.address() == "#power&time=1-7"


def test_a_stretch_that_is_not_in_the_run_is_named(show):
    page = show(two_act_job(), address="#time=6-2&time=20-30&time=a-b")
    assert page.texts("#selection .note") == ["Not in this page: time 6-2, time 20-30, time a-b."]


def test_a_long_run_on_several_nodes_has_its_phases_over_time(sandbox, show):
    run = make_run(sandbox, "run", "--interval", 500, ranks=8, seconds=3000)
    report = sandbox.report(run)
    with h5py.File(run / "job.h5") as file:
        over_time, phases = file["phase_power"][:], file["phases"][:]
    assert len(over_time) <= 26 * 1024
    totals = {-1: report["job"]["idle_joules"], -2: report["job"]["other_joules"]}
    for phase, joules in (dict(enumerate(phases["joules"])) | totals).items():
        assert over_time["joules"][over_time["phase"] == phase].sum() == approx(joules, rel=1e-6)

    page = show(run)
    page.drag(step(50), step(150))
    start, end = map(float, page.address().split("=")[1].split("-"))
    inside = [row for row in report["power"] if start - 1e-3 < row["start_seconds"] < end - 1e-3]
    joules = sum(row["joules"] for row in inside)
    assert list(map(value_of, sums(page))) == shown([joules, joules / (end - start)])
    saved = page.saved_rows("#phases")
    assert sum(float(row["Energy (J)"]) for row in saved) == approx(joules, rel=1e-5)


def test_kernels_follow_ranks_and_phases_and_ranks_follow_them(show):
    page = show(gpu_job(), address="#rank=1")
    assert page.table("#kernels")[0]["Energy"] == "16.0 kJ"
    page.click("#kernels .pick")
    assert sums(page) == ["16.0 kJ ± 1.60 kJ"] and page.texts("#kernels code") == [GEMM]
    (column,) = [title for title in page.table("#ranks")[0] if title.startswith("In sm90")]
    assert [row[column] for row in page.table("#ranks")] == ["16.0 kJ", "16.0 kJ"]
    assert show("run", address="#phase=load").table("#kernels") == []
    assert len(show("run", address="#phase=step").table("#kernels")) == 4


def test_a_function_shows_its_callers_and_callees(show):
    page = show(rich_job())
    page.click("#functions .pick", SOLVER)
    assert energies(page, ".callers", "Callers") == {"main": "1.50 kJ"}
    assert page.texts(".listing summary code") == [SOLVER]
    page.click(".callers .pick", "main")
    assert page.table(".callees") == [{"Callees": SOLVER, "Energy": "1.50 kJ", "Share": "75.0%"}]
    page.click("#phases .pick", "solve > halo")
    assert energies(page, "#functions", "Function") == {SOLVER: "368 J", "main": "123 J"}
    assert page.texts(".flames .inset")[:2] == ["The picked phases", "solve > halo"]


def test_a_finding_names_all_its_ranks_and_leads_to_them(sandbox, show):
    slow, quick = {"": (100, 10)}, {"": (50, 10), "MPI_Wait": (50, 10)}
    page = show(Job([Rank(slow if n < 10 or n == 30 else quick) for n in range(64)]))
    (finding,) = [f for f in sandbox.report("run")["findings"] if f["kind"] == "imbalance"]
    assert finding["rank_list"] == "0-9,30" and len(finding["ranks"]) == 8
    assert "Ranks 0-9, 30" in page.texts(".evidence > span")
    page.click(".evidence a", "See Ranks")
    assert page.address() == "#ranks&rank=0-9,30" and sums(page) == ["11.0 kJ ± 550 J"]
    assert 0 <= page.run("return document.getElementById('ranks').getBoundingClientRect().top") < 80


def test_a_filter_takes_words_or_ranks_and_adds_up_what_matches(show):
    page = show(uneven_job(40, per_node=20))
    page.click("#phases input")
    page.press("HALO solve")
    assert len(page.table("#phases")) == 2 and "2.00 kJ" in page.texts("#phases tfoot td")
    page.click("#ranks input")
    page.press("1-2, 30")
    assert [row["Rank"] for row in page.table("#ranks")] == ["30", "2", "1"]
    page.click("#ranks button", "Pick these")
    assert page.address() == "#ranks&rank=1-2,30"
    assert [row["Energy"] for row in page.table("#phases")] == ["90.0 J", "60.0 J"]


def test_odd_names_survive_the_address(show):
    name = "a&b=c #%+,\u754c"
    page = show(odd_job(name))
    page.click("#nodes .pick", name)
    page.click("#phases .pick", name)
    before = page.texts("#selection")
    assert show("run", address=page.address()).texts("#selection") == before
    assert page.texts(".chip span") == [f"Node {name}", f"Phase {name}"]
    page.visit_every_view()


def test_a_job_too_large_for_a_row_a_rank_still_adds_up(sandbox, show):
    ranks = [Rank({"solve": (10, 10 + n % 7 / 8)}, f"n{n // 50}") for n in range(13000)]
    ranks[7777] = Rank({"solve": (10, 99)}, "n155")
    page = show(Job(ranks), address="#node=n200")
    assert value_of(sums(page)[0]) == shown(sum(100 + n % 7 / 0.8 for n in range(10000, 10050)))
    page.click("#selection button", "Clear")
    assert page.table("#ranks")[0]["Rank"] == "7777"
    assert "Of 13,000, the table has the" in page.texts("#ranks .note")[-1]
    page.click("#ranks .target")
    assert page.address() == "#ranks&rank=0-127"
    assert page.tooltip("#ranks .target:last-child")[0].endswith("127 on n2")
