"""pwrwrap-compare."""

import csv
import io
import shutil

import h5py
import pytest
from pytest import approx
from support.browser import browser  # noqa: F401
from support.harness import need, set_counters_command
from support.job_builder import SOLVER, Job
from support.prepared_runs import make_run, strict_json

ODD = b'=cmd|"\x1b[31m\n</script><img src=x onerror=alert(1)>\xff\xc2\x9b'


def compare(sandbox, *arguments):
    return strict_json(sandbox.run("pwrwrap-compare", "--format", "json", *arguments).stdout)


def small(sandbox, name, *options, **shape):
    return make_run(sandbox, name, *options, **{"ranks": 4} | shape)


def edit(run, change):
    """Changes a merged run's figures in place."""
    with h5py.File(run / "job.h5", "r+") as file:
        change(file)


def fixed(sandbox, name, joules, seconds=10.0, *tags, **facts):
    """A run whose totals are known."""
    seed = len(list(sandbox.folder.iterdir()))
    tagging = [word for tag in tags for word in ("--tag", tag)]
    run = small(sandbox, name, "--seed", seed, *tagging, ranks=1, seconds=0.2)
    sandbox.run("pwrwrap-merge", run)
    facts = {"joules": float(joules), "seconds": float(seconds), "other_joules": 0.0} | facts

    def change(file):
        file.attrs.update(facts)
        nodes = file["nodes"][:]
        nodes["other_joules"] = facts["other_joules"]
        file["nodes"][:] = nodes

    edit(run, change)
    return name


def by_name(rows):
    return {row["name"]: row for row in rows}


@pytest.fixture
def sweep(sandbox):
    """Ten is quick, two is thrifty, and three is neither."""
    settings = {"10": (300, 4), "2": (100, 20), "3": (320, 21)}
    return [
        fixed(sandbox, f"{level}-{step}", joules + step, seconds + step / 10, f"level={level}")
        for step in (-10, 0, 10)
        for level, (joules, seconds) in settings.items()
    ]


def test_two_real_runs_are_compared_phase_by_phase(sandbox):
    counter = sandbox.zone("intel-rapl:0", "package-0", 0)
    sandbox.env |= {"HWLOC_SYNTHETIC": "pack:1 pu:2", "HWLOC_THISSYSTEM": "1"}
    programs = (
        f"{sandbox.compile('regions/regions.c')} nested",
        f"{sandbox.compile('mpi/calls.c')} barriers",
    )
    for name, program, uj in zip(("a", "b"), programs, (10**7, 25 * 10**6), strict=True):
        script = f"{set_counters_command({counter: uj})}; exec {program}"
        sandbox.run(*sandbox.launcher(ranks=1), "pwrwrap", "-o", name, "sh", "-c", script)
    (pairing,) = compare(sandbox, "a", "b")["comparisons"]
    total, phases = pairing["joules"], by_name(pairing["phases"])
    assert (total["before"], total["after"], total["percent"]) == approx((10, 15, 50))
    assert total["significant"] is None
    assert sum(phase["joules"]["change"] for phase in phases.values()) == approx(5)
    assert phases["outer > inner"]["path"] == ["outer", "inner"]
    assert phases["outer > inner"]["joules"]["after"] == 0
    assert phases["MPI_Barrier"]["calls"]["before"] == 0 < phases["MPI_Barrier"]["calls"]["after"]


def test_only_a_change_beyond_the_bars_is_marked(sandbox):
    shutil.copytree(small(sandbox, "a"), sandbox.folder / "b")
    report = sandbox.report("b")

    def change(file):
        rows = file["phases"][:]
        rows["joules"][0] += 1.3 * rows["joules_error"][0]
        rows["joules"][1] -= 1.5 * rows["joules_error"][1]
        file["phases"][:] = rows

    edit(sandbox.folder / "b", change)
    phases = compare(sandbox, "a", "b")["comparisons"][0]["phases"]
    assert [phase["region"] for phase in phases if phase["joules"]["significant"]] == ["pairs"]
    pairs = next(phase for phase in report["phases"] if phase["region"] == "pairs")
    found = by_name(phases)["step > forces > pairs"]["joules"]
    assert found["before"] == approx(pairs["joules"])
    assert found["change_error"] == approx(2**0.5 * pairs["joules_error"])
    marked = sandbox.run("pwrwrap-compare", "a", "b").stdout.splitlines()
    assert [line.split()[4] for line in marked if line.endswith("*")] == ["pairs"]


@pytest.fixture
def sampled_pair(sandbox):
    """A new version of a library moves 1,000 J from one function to another."""
    Job(name="1").sample({"main": 0.25, SOLVER: 0.75}, "libx.so.1").write(sandbox.folder / "a")
    Job(name="2").sample({"main": 0.25, SOLVER: 0.5, "tile": 0.25}, "libx.so.2").write(
        sandbox.folder / "b"
    )


def test_functions_are_compared_too(sandbox, sampled_pair):
    functions = compare(sandbox, "a", "b")["comparisons"][0]["functions"]
    changes = {
        row["name"]: (row["joules"]["change"], row["joules"]["significant"]) for row in functions
    }
    assert changes == {SOLVER: (-1000, True), "tile": (1000, True), "main": (0, False)}
    text = " ".join(sandbox.run("pwrwrap-compare", "a", "b").stdout.split())
    assert "physics::Solver::relax 3.00 kJ 2.00 kJ -1.00 kJ 14.1 J -33.3%*" in text
    assert "tile 0 J 1.00 kJ +1.00 kJ 10.0 J new*" in text
    Job().write(sandbox.folder / "plain")
    found = compare(sandbox, "a", "plain")
    assert not found["comparisons"][0]["functions"] and "--sample-source" in found["warnings"][0]


def test_every_format_states_what_pwrwrap_cost(sandbox, sampled_pair):
    assert compare(sandbox, "a", "b")["runs"][0]["overhead"]["share"] == approx(0.001)
    assert "used 800 ms of CPU time, 0.10%" in sandbox.run("pwrwrap-compare", "a", "b").stdout
    rows = csv.DictReader(io.StringIO(sandbox.run("pwrwrap-compare", "-f", "csv", "a", "b").stdout))
    assert {row["overhead_share"] for row in rows} == {"0.001"}


def test_a_run_does_not_differ_from_itself(sandbox):
    small(sandbox, "a")
    found = compare(sandbox, "a", "a/rank-0.h5")
    assert found["warnings"] == []
    changes = [phase["joules"] for phase in found["comparisons"][0]["phases"]]
    assert len(changes) == 10 and not any(c["change"] or c["significant"] for c in changes)


def test_repeats_give_a_mean_an_interval_and_the_best_setting(sandbox, sweep):
    found = compare(sandbox, "--group-by", "level", *sweep)
    groups = found["groups"]
    assert [group["tags"] for group in groups] == [{"level": v} for v in ("2", "3", "10")]
    assert [(g["runs"], g["joules"], g["seconds"]) for g in groups] == [
        (3, 100, 20),
        (3, 320, 21),
        (3, 300, 4),
    ]
    assert groups[0]["joules_error"] == approx(4.3027 * 10 / 3**0.5)
    assert groups[0]["seconds_error"] == approx(4.3027 / 3**0.5)
    assert found["baseline"] == 2
    assert found["best"] == {"joules": 0, "seconds": 2, "energy_delay_product": 2}
    assert [group["efficient"] for group in groups] == [True, False, True]
    assert [c["joules"]["significant"] for c in found["comparisons"]] == [True, False]


def test_the_text_plots_a_sweep_in_80_columns(sandbox, sweep):
    lines = sandbox.run("pwrwrap-compare", "-g", "level", *sweep).stdout.splitlines()
    assert max(map(len, lines)) <= 80 and "Least energy         A level=2" in lines
    plot = [line.split("|")[1] for line in lines if "|" in line]
    assert plot[0].strip() == "B" and plot[-1].strip() == "[A]"
    assert plot[1].index("C") == 1 and plot[0].index("B") > plot[-1].index("A")


def test_a_setting_within_the_bars_of_the_best_is_named(sandbox):
    runs = [fixed(sandbox, f"r{j}", j, 1, f"x={j // 10}") for j in (101, 109, 110, 118, 500, 501)]
    groups = compare(sandbox, "-g", "x", *runs)["groups"]
    assert [group["ties_with_best"] for group in groups] == [False, True, False]


def test_a_run_that_ended_early_is_not_the_best(sandbox):
    runs = fixed(sandbox, "a", 100), fixed(sandbox, "b", 5, 1, complete=0), fixed(sandbox, "c", 90)
    found = compare(sandbox, *runs)
    assert found["best"]["joules"] == 2 and found["best"]["seconds"] == 0
    assert found["warnings"] == ["b is incomplete, so its energy and time may be too low"]


def test_runs_group_by_several_tags_and_by_their_size(sandbox):
    for seed, (ranks, tag) in enumerate([(10, "f=1.5"), (2, "f=1.5"), (2, "f=1.25"), (2, "g=0")]):
        small(sandbox, f"r{seed}", "--tag", tag, "--seed", seed, ranks=ranks, seconds=0.2)
    runs = [f"r{seed}" for seed in range(4)]
    found = compare(sandbox, "--group-by", "ranks, f", *runs)
    assert [group["name"] for group in found["groups"]] == [
        "ranks=2 f=1.25",
        "ranks=2 f=1.5",
        "ranks=2 f=(none)",
        "ranks=10 f=1.5",
    ]
    assert "r3 lacks the tag 'f'" in found["warnings"]
    assert compare(sandbox, "-g", "ranks", "-g", "f", *runs) == found
    done = sandbox.run("pwrwrap-compare", "-g", "F", *runs, check=False)
    assert done.returncode == 2 and "no run has the tag 'F'" in done.stderr and not done.stdout


def test_fail_above_sets_the_exit_status(sandbox):
    runs = fixed(sandbox, "old", 100), fixed(sandbox, "lower", 50), fixed(sandbox, "new", 110)
    for limit, status in {"9.9": 1, "10": 0, " 5 %": 1, "15%": 0, "0": 1, "-60": 1}.items():
        done = sandbox.run("pwrwrap-compare", f"--fail-above={limit}", *runs, check=False)
        assert done.returncode == status and "baseline" in done.stdout
        assert ("new takes 110 J against 100 J of old" in done.stderr) == bool(status)
    sandbox.run("pwrwrap-compare", "--fail-above", 0, "new", "old", "new")


def test_fail_above_judges_means_and_never_passes_for_want_of_a_rival(sandbox, sweep):
    sandbox.run("pwrwrap-compare", "-g", "level", "--fail-above", 7, *sweep)
    for arguments, status in (([6, *sweep], 1), ([50, "2-0", "2-10"], 2)):
        done = sandbox.run(
            "pwrwrap-compare", "-g", "level", "--fail-above", *arguments, check=False
        )
        assert done.returncode == status


def test_ranks_only_leaves_out_the_neighbours(sandbox):
    fixed(sandbox, "a", 100, rank_joules=90.0)
    fixed(sandbox, "b", 200, rank_joules=91.0, other_joules=100.0)
    assert (
        "b has 50% of its energy from other processes" in compare(sandbox, "a", "b")["warnings"][0]
    )
    found = compare(sandbox, "--ranks-only", "--fail-above", 2, "a", "b")
    assert found["comparisons"][0]["joules"]["change"] == 1 and not found["warnings"]
    assert "(idle hardware)" not in by_name(found["comparisons"][0]["phases"])


@pytest.mark.parametrize(
    ("option", "warning"),
    [
        ("--no-dram", "b covers different domains (package) than a (dram, package)"),
        ("--unmetered", "b is an estimate, but a is measured"),
    ],
)
def test_an_unfair_comparison_is_warned_of_in_every_format(sandbox, option, warning):
    small(sandbox, "a")
    small(sandbox, "b", option)
    for name in ("text", "json", "html", "csv"):
        done = sandbox.run("pwrwrap-compare", "-f", name, "a", "b")
        assert warning in " ".join((done.stderr if name == "csv" else done.stdout).split())
    assert warning in sandbox.run("pwrwrap-compare", "-o", "out", "a", "b").stderr


def test_different_models_and_a_run_given_twice_are_warned_of(sandbox):
    small(sandbox, "a")
    sandbox.run("pwrwrap-merge", "--model", "cpu-time", small(sandbox, "b", "--seed", 2))
    assert "b is split by the cpu-time model" in compare(sandbox, "a", "b")["warnings"][0]
    assert compare(sandbox, "--model", "fitted", "a", "b")["warnings"] == []
    assert "same run as a" in compare(sandbox, "-g", "ranks", "a", "./a")["warnings"][0]


def test_csv_has_the_figures_of_the_json(sandbox):
    small(sandbox, "a")
    small(sandbox, "b", "--extra-power", 0.3)
    (pairing,) = compare(sandbox, "a", "b")["comparisons"]
    rows = list(
        csv.DictReader(io.StringIO(sandbox.run("pwrwrap-compare", "-f", "CSV", "a", "b").stdout))
    )
    assert [(row["group"], row["kind"]) for row in rows[:2]] == [("a", "total"), ("b", "total")]
    assert float(rows[1]["change_percent"]) == approx(pairing["joules"]["percent"])
    for row, phase in zip(rows[2:], pairing["phases"], strict=True):
        assert row["name"] == phase["name"]
        assert float(row["change_joules"]) == approx(phase["joules"]["change"])
        assert row["significant"] == str(phase["joules"]["significant"]).lower()
    assert len(compare(sandbox, "--top", 3, "a", "b")["comparisons"][0]["phases"]) == 3


@pytest.fixture
def odd_runs(sandbox):
    runs = [b"=a\x1b\xff", b"b"]
    for name, value in zip(runs, (ODD, b"plain"), strict=True):
        shape = ["--ranks", 2, "--seconds", 0.2, "--tag", b"@k=" + value]
        sandbox.run(sandbox.build / "bench/many-nodes", *shape, name)
    return runs


def test_the_users_text_stays_text(sandbox, odd_runs):
    found = compare(sandbox, "-g", "@k", *odd_runs)
    assert found["groups"][0]["tags"] == {"@k": ODD.decode(errors="replace")}
    for options in ([], ["-g", "@k"]):
        for name in ("text", "json", "csv"):
            done = sandbox.run("pwrwrap-compare", "-f", name, *options, *odd_runs)
            assert not {"\x1b", "\x9b"} & set(done.stdout + done.stderr)
        assert next(csv.DictReader(io.StringIO(done.stdout)))["group"][:2] in ("'=", "'@")


def open_page(sandbox, viewer, *arguments):
    sandbox.run("pwrwrap-compare", "--format", "html", "-o", "page.html", *arguments)
    return viewer.open(sandbox.folder / "page.html")


def test_the_page_plots_a_sweep_and_marks_the_best(sandbox, sweep, browser):  # noqa: F811
    page = open_page(sandbox, browser, "-g", "level", *sweep)
    assert page.texts(".tile strong") == ["100 J", "4.00 s", "1.21 kJ·s"]  # the mean of 3 products
    assert page.tooltip("#settings .target") == [
        "level=2",
        "100 J ± 24.8 J",
        "20.0 s ± 2.48 s",
        "3 runs",
    ]
    assert {"Time (s)", "Energy (J)", "level=2"} <= set(page.texts("#settings svg text"))
    centres = """return [...document.querySelectorAll(arguments[0])]
        .map((circle) => [circle.cx.baseVal.value, circle.cy.baseVal.value])"""
    two, three, ten = page.run(centres, "circle.group")
    assert page.run(centres, "circle.best") == [two]
    assert ten[0] < two[0] < three[0] and three[1] < ten[1] < two[1]
    page.click("#settings th button", "Energy")
    rows = page.table("#settings")
    assert [(row["Energy"], row["Change"]) for row in rows] == [
        ("320 J", "+6.7%"),
        ("300 J", "–"),
        ("100 J", "-66.7%"),
    ]
    page.click("#phases .choice button", "to level=3")


def test_the_page_of_two_runs_has_the_figures_of_the_json(sandbox, browser):  # noqa: F811
    small(sandbox, "a")
    small(sandbox, "b", "--extra-power", 0.3)
    (pairing,) = compare(sandbox, "a", "b")["comparisons"]
    page = open_page(sandbox, browser, "--fail-above", 50, "a", "b")
    assert page.texts(".tile strong")[0] == f"{pairing['joules']['percent']:+.1f}%"
    for row, phase in zip(page.table("#phases"), pairing["phases"], strict=True):
        assert row["Phase"] == phase["name"]
        assert (row["Beyond the bars"] == "yes") == phase["joules"]["significant"]
        if abs(phase["joules"]["change"]) > 1:
            assert float(row["Change"].split()[0]) == approx(phase["joules"]["change"], rel=5e-3)


def test_the_page_compares_functions(sandbox, sampled_pair, browser):  # noqa: F811
    page = open_page(sandbox, browser, "a", "b")
    changes = {row["Function"]: row["Change"] for row in page.table("#functions")}
    assert changes == {SOLVER: "-1.00 kJ", "tile": "+1.00 kJ", "main": "0 J"}
    assert page.table("#runs")[0]["pwrwrap’s cost"] == "0.10%"


def test_the_users_text_stays_text_on_the_page(sandbox, odd_runs, browser):  # noqa: F811
    page = open_page(sandbox, browser, "-g", "@k,ranks", *odd_runs)
    assert ODD.decode(errors="replace") in page.table("#settings")[0]["Setting"]
    assert page.texts("img") == []


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["a"], "two runs or more"),
        (["a", "root"], "root is not a pwrwrap run"),
        (["a", "absent"], "No such file"),
        (["--fail-above", "2,5", "a", "a"], "percentage"),
        (["--fail-above", "nan", "a", "a"], "percentage"),
        (["--top", "-1", "a", "a"], "number or all"),
        (["-f", "xml", "a", "a"], "formats are"),
        (["-g", "", "a", "a"], "key of a tag"),
        (["-o", "a/rank-0.h5", "a", "a"], "must not replace"),
        (["-o", "/dev/full", "a", "a"], "No space"),
    ],
)
def test_a_mistake_is_named(sandbox, arguments, reason):
    small(sandbox, "a", ranks=1, seconds=0.2)
    done = sandbox.run("pwrwrap-compare", *arguments, check=False)
    assert done.returncode == 2 and reason in done.stderr and not done.stdout


def test_the_example_sweeps_rank_counts(sandbox):
    sandbox.env |= {"RANKS": "2 1", "REPEATS": "2", "SWEEP": "out", "MPIRUN": need("mpirun.mpich")}
    text = sandbox.run(sandbox.source / "examples/sweep.sh", "true").stdout
    rows = [line.split() for line in text.splitlines() if line.startswith(("A ", "B "))]
    assert [(row[1], row[3]) for row in rows] == [("ranks=1", "2"), ("ranks=2", "2")]
    assert (sandbox.folder / "out/sweep.html").exists()


def test_the_example_sweeps_frequencies_in_an_allocation(sandbox):
    """A stand-in for srun, since the real one would set this machine's frequency."""
    srun = sandbox.folder / "srun"
    srun.write_text('#!/bin/sh\necho "$1 $2" >>asked; shift 2; exec "$@"\n')
    srun.chmod(0o755)
    sandbox.env |= {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "REPEATS": "1"}
    sandbox.env["PATH"] = f"{sandbox.folder}:{sandbox.env['PATH']}"
    text = sandbox.run(sandbox.source / "examples/sweep.sh", "true").stdout
    assert (sandbox.folder / "asked").read_text().splitlines() == [
        f"--ntasks={ranks} --cpu-freq={level}"
        for ranks in (4, 2)
        for level in ("high", "medium", "low")
    ]
    assert "cpu-freq=medium" in text and (sandbox.folder / "sweep-7/2-low-1").is_dir()


def test_a_filled_gap_does_not_rule_out_a_comparison(sandbox):
    Job().write(sandbox.folder / "a")
    job = Job()
    job.root["energy_kind"], job.domains[0]["lost_seconds"] = "mixed", 2.0
    job.write(sandbox.folder / "b")
    (warning,) = compare(sandbox, "a", "b")["warnings"]
    assert "b has gaps in its readings" in warning
    assert "not measured for 2.00 s" in sandbox.run("pwrwrap-report", "--by=domain", "b").stdout
