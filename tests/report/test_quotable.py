"""A report says only what can be quoted: whose energy it is, and of which hardware."""

import json
import re

import pytest
from support.job_builder import Job, Rank

GPU = {"name": "gpu-0", "kind": "gpu", "source": "nvml"}
DRAM = {"name": "dram-0", "kind": "dram", "source": "powercap"}
REST = {"name": "rest", "kind": "rest", "source": "acpi"}


def job_on(*nodes):
    """Each node has a rank that draws 1,000 J in 100 s."""
    job = Job([Rank({"": (100, 10)}, node) for node in nodes])
    job.root["rank_joules_error"] = 50.0 * len(nodes)
    return job


def words(sandbox, job, *options):
    job.write(sandbox.folder / "run")
    return " ".join(sandbox.run("pwrwrap-report", *options, "run").stdout.split())


@pytest.mark.parametrize("view", [[], ["--all"], ["--by", "rank"]])
def test_on_a_shared_node_the_headline_and_the_bill_are_the_jobs_own(sandbox, view):
    job = job_on("n0").spend("other_joules", 2000).spend("idle_joules", 600)
    text = words(sandbox, job, "--price", "3600", *view)
    assert "Energy 1.00 kJ measured, mean 10.0 W over 100 s +- 50.0 J; " in text
    assert "the job's part of 3.60 kJ on a shared node" in text
    assert "cost 1.00, for CPU packages only" in text and "+-95%" not in text


def test_shares_are_of_the_headline_and_the_phases_add_up_to_it(sandbox):
    job = Job([Rank({"": (60, 10), "MPI_Recv": (40, 10)}, node) for node in ("n0", "n1")])
    job.spend("idle_joules", 500).spend("idle_joules", 200, node=1)
    text = words(sandbox, job.spend("other_joules", 2300, node=1), "--by", "phase")
    assert text.startswith("Energy 2.50 kJ")
    assert re.findall(r"([\d.]+)% ", text.split("Share")[1]) == ["48.0", "32.0", "20.0"]
    assert "Not counted as the job's: idle hardware 200 J, other processes 2.30 kJ" in text
    text = sandbox.run("pwrwrap-report", "--by", "phase", "--rank", "1", "run").stdout
    assert re.findall(r"([\d.]+)%\n", text) == ["24.0", "16.0", "40.0", "20.0"]


def test_a_findings_stake_is_a_share_of_the_headline(sandbox):
    job = Job([Rank({"": (40, 10), "MPI_Recv": (60, 10)}) for _ in range(2)])
    text = words(sandbox, job.spend("other_joules", 6000), "--by", "finding")
    assert "(1.20 kJ at stake, 60%)" in text
    assert sandbox.report()["findings"][0]["share"] == pytest.approx(0.15)


def test_the_keys_of_the_total_keep_their_meaning(sandbox):
    job_on("n0").spend("other_joules", 2600).write(sandbox.folder / "run")
    job = sandbox.report("run", "--price", "3600")["job"]
    assert (job["joules"], job["joules_error"], job["mean_watts"]) == (3600, 0, 36)
    assert (job["own_joules"], job["own_joules_error"], job["shared_nodes"]) == (1000, 50, 1)
    assert (job["cost"], job["own"]["cost"]) == pytest.approx((3.6, 1))


@pytest.mark.parametrize(
    "idle, other, own", [(500, 0, 1500), (500, 70, 1570), (500, 90, 1000), (50000, 400, 1000)]
)
def test_daemons_do_not_make_a_node_shared_but_a_small_neighbour_does(sandbox, idle, other, own):
    job = job_on("n0").spend("idle_joules", idle).spend("other_joules", other)
    job.write(sandbox.folder / "run")
    assert sandbox.report()["job"]["own_joules"] == own


def test_the_launcher_does_not_make_a_short_jobs_node_shared(sandbox):
    Job([Rank({"": (1, 10)})]).spend("other_joules", 2).write(sandbox.folder / "run")
    assert sandbox.report()["job"]["own_joules"] == 12


def test_one_shared_node_leaves_the_others_whole(sandbox):
    job = job_on("n0", "n1").spend("idle_joules", 300).spend("idle_joules", 200, node=1)
    job.spend("other_joules", 900, node=1).write(sandbox.folder / "run")
    job = sandbox.report()["job"]
    assert (job["own_joules"], job["own_joules_error"], job["shared_nodes"]) == (2300, 50, 1)


@pytest.mark.parametrize(
    "nodes, domains, covers, text",
    [
        (["n0"], [], ["package"], "CPU packages only"),
        (["n0"], [GPU, DRAM], ["package", "dram", "gpu"], "CPU packages, DRAM and GPUs only"),
        (["n0"], [REST], ["package", "rest"], "the whole node"),
        (["n0", "n1"], [REST], ["package", "rest"], "1 whole node, else CPU packages only"),
    ],
)
def test_what_is_covered_stands_beside_the_figure(sandbox, nodes, domains, covers, text):
    job = job_on(*nodes)
    for domain in domains:
        job.spend("idle_joules", 100, domain=domain)
    assert f"over 100 s covers {text}" in words(sandbox, job)
    assert sandbox.report()["job"]["covers"] == covers


def test_the_bar_of_a_share_has_a_unit(sandbox):
    job = Job()
    job.root["mpi_joules_error"] = 20.0
    assert "5.0% +- 0.5 points of the ranks' energy" in words(sandbox, job)


@pytest.mark.parametrize(
    "other, is_exact, is_shown", [(57, 0, True), (29, 0, False), (29, 1, True)]
)
def test_estimated_counts_that_disagree_make_no_main_loop(sandbox, other, is_exact, is_shown):
    job = job_on("n0", "n0")
    for rank, count in zip(job.ranks, (58, other)):
        rank |= {"iterations": count, "iterations_exact": is_exact, "joules_per_iteration": 1.0}
    assert ("Main loop" in words(sandbox, job)) == is_shown


def test_ranks_that_lose_their_cpus_to_others_are_not_told_to_send_less(sandbox):
    job = Job([Rank({"": (40, 10), "MPI_Recv": (60, 10)}) for _ in range(2)])
    for phase in job.phases.values():
        phase["cpu_seconds"] = phase["seconds"] / 4
    job.spend("other_joules", 6000).write(sandbox.folder / "run")
    assert "off their CPUs for 75%" in sandbox.report()["findings"][0]["remedy"]


def described(job, threads=2):
    job.root |= {"program": "gmx", "build_id": "ab" * 20, "loaded_modules": "gcc/13:fftw/3"}
    job.nodes[0] |= {"cpu_model": "EPYC 7763", "socket_count": 2, "core_count": 128}
    for rank in job.ranks:
        rank["thread_count"] = threads
    return job


def test_the_methods_of_a_measured_run(sandbox):
    text = words(sandbox, described(job_on("n0")), "--format", "methods")
    for part in (
        "gmx (build id abababababab) with 1 MPI rank x 2 threads on 1 node (2 x EPYC 7763, 128 co",
        "the modules gcc/13 and fftw/3",
        "measured for CPU packages (RAPL, through powercap)",
        "leaves out DRAM, any GPUs, fans",
        "ran for 100 s and used 1.00 kJ, a mean of 10.0 W",
    ):
        assert part in text
    assert "doubt" not in text


def test_the_methods_of_a_doubtful_run(sandbox):
    job = job_on("n0").spend("other_joules", 3000)
    job.root |= {"energy_kind": "estimated", "complete": 0}
    job.domains[0] |= {"source": "estimate", "basis": "published curves"}
    text, doubts = words(sandbox, job, "--format", "methods").split("Reasons for doubt:")
    assert "not measured, but estimated from published curves" in text
    assert "an estimated 1.00 kJ +- 50.0 J (95% interval)" in text and "of the 4.00 kJ" in text
    assert "incomplete" in doubts and "shared the node, and drew 75%" in doubts


def compared(sandbox, one, other, *options):
    other.root["run_id"] = "other"
    folders = [one.write(sandbox.folder / "a"), other.write(sandbox.folder / "b")]
    return " ".join(sandbox.run("pwrwrap-compare", *options, *folders).stdout.split())


def test_runs_on_other_numbers_of_threads_are_no_repeats(sandbox):
    runs = [described(job_on("n0"), threads) for threads in (1, 2)]
    assert "2 threads against 1" in compared(sandbox, *runs, "--group-by", "ranks")
    text = compared(sandbox, *runs, "--group-by", "ranks,threads")
    assert "threads=2" in text and "Warning" not in text


@pytest.mark.parametrize(
    "key, cause", [("build_id", "another build"), ("loaded_modules", "other modules")]
)
def test_runs_of_other_software_are_no_repeats(sandbox, key, cause):
    one, other = described(job_on("n0")), described(job_on("n0"))
    other.root[key] = "cd"
    assert cause in compared(sandbox, one, other, "--group-by", "ranks")
    assert cause not in compared(sandbox, one, other)


def test_where_a_node_was_shared_the_text_and_the_page_compare_the_ranks(sandbox):
    runs = job_on("n0").spend("idle_joules", 250), job_on("n0").spend("other_joules", 1500)
    text = compared(sandbox, *runs)
    assert "energy is that of the ranks alone" in text and "energy +0.0%" in text
    assert "The whole nodes drew 1.25 kJ in" in text and "(+100.0%)" in text
    assert "(other processes)" not in text
    report = json.loads(sandbox.run("pwrwrap-compare", "-f", "json", "a", "b").stdout)
    assert [run["joules"] for run in report["runs"]] == [1250, 2500] and not report["ranks_only"]
    page = sandbox.run("pwrwrap-compare", "-f", "html", "--fail-above=50", "a", "b", check=False)
    assert page.returncode == 1 and "takes 2.50 kJ against 1.25 kJ" in page.stderr
    assert re.search(r'"ranks_only": ?true', page.stdout)
    assert re.search(r'"exceeds_limit": ?true', page.stdout)


def test_a_rounding_residue_is_no_change(sandbox):
    text = compared(sandbox, job_on("n0"), job_on("n0").spend("other_joules", 1e-13))
    assert text.count("*") == 1  # the legend's
