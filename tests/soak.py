"""Put many jobs in awkward situations, and kill them at random moments. Started by `make soak`.

A job is harmed if it hangs or leaves a process behind, or if it fails though only pwrwrap's own
processes were killed. It is lost if it had saved once and does not merge into a report that adds
up and names each unfinished rank, or if it was left alone and any region is missing unannounced.
"""

import argparse
import os
import random
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from support.harness import MPIS, Sandbox, calls_of, warnings_with
from support.launching import compile_tree, entries
from support.processes import kill, processes_in
from support.situations import (
    MOST_RANKS,
    RECORDER,
    SITUATIONS,
    Plan,
    compile_helpers,
    possible_situations,
)

SOURCE = Path(__file__).resolve().parents[1]
WATTS = 50
LONGEST_LIFE_SECONDS = 3
PATIENCE_SECONDS = 40
PROGRAMS = ("barrier_loop", "tree")
OUTCOMES = ("recovered", "complete", "nothing saved yet", "HARMED", "LOST")


class Job:
    """A launch, and a simulated counter that runs for as long as it does."""

    def __init__(self, sandbox, chance, command):
        self.sandbox, self.chance, self.is_counter_frozen = sandbox, chance, False
        with (sandbox.folder / "stderr").open("w") as stderr:
            self.process = sandbox.start(*command, stdout=subprocess.DEVNULL, stderr=stderr)
        threading.Thread(target=self.count, daemon=True).start()

    def count(self):
        with self.sandbox.counter.open("r+b", buffering=0) as file:
            while self.process.returncode is None and not self.is_counter_frozen:
                energy_uj = (time.monotonic() - self.sandbox.born) * WATTS * 1e6
                os.pwrite(file.fileno(), b"%020d" % energy_uj, 0)
                time.sleep(0.01)

    def runs_after(self, seconds):
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is None

    def pids_of(self, *names):
        found = processes_in(self.sandbox.folder)
        return sorted(pid for pid, name in found.items() if name in names)

    def leftovers(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (left := processes_in(self.sandbox.folder)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return sorted(left.values())


def one_rank(number):
    def end(job):
        with suppress(IndexError, ProcessLookupError):
            os.kill(job.chance.choice(job.pids_of(*PROGRAMS)), number)

    return end


def everything(job):
    kill(job.sandbox.folder, number=signal.SIGSTOP)  # so that none outlives another
    while kill(job.sandbox.folder):  # one may have forked just before it stopped
        time.sleep(0.02)


def time_limit(job):
    kill(job.sandbox.folder, number=signal.SIGTERM)
    job.runs_after(job.chance.uniform(0, 0.3))
    everything(job)


def is_recording(pid):
    """A recorder either becomes the finisher, or closes its stdout once an early one goes on."""
    return os.readlink(f"/proc/{pid}/exe").endswith(RECORDER) and os.readlink(f"/proc/{pid}/fd/1")


def finisher(job):
    """The job ends by itself, and the writing of its rank files is cut short."""
    while not (recorders := job.pids_of(RECORDER)) and job.runs_after(0.05):
        pass
    for pid in recorders:
        with suppress(OSError):
            while is_recording(pid):
                time.sleep(0.003)
    kill(job.sandbox.folder, "pwrwrap-finisher")


LEFT_ALONE = "none"
LAST_ACTS = {"MPI_Abort": "abort", "exit": "exit"}
ENDS = {
    LEFT_ALONE: None,
    "MPI_Abort": None,
    "exit": None,
    "SIGSEGV of a rank": one_rank(signal.SIGSEGV),
    "SIGKILL of a rank": one_rank(signal.SIGKILL),
    "SIGTERM of all ranks": lambda job: kill(job.sandbox.folder, *PROGRAMS, number=signal.SIGTERM),
    "Ctrl-C": lambda job: os.killpg(job.process.pid, signal.SIGINT),
    "SIGTERM, then SIGKILL, of all": time_limit,
    "SIGKILL of all": everything,
    "SIGKILL of the recorder": lambda job: kill(job.sandbox.folder, RECORDER),
    "SIGKILL of the finisher": finisher,
}
MUST_SUCCEED = (LEFT_ALONE, "SIGKILL of the recorder", "SIGKILL of the finisher")


def had_saved(run):
    """Whether there is a rank file, or a spool with a whole entry (see spool_entry.h)."""
    starts = [path.read_bytes() for path in run.glob("*.spool")]
    return any(run.glob("rank-*.h5")) or any(
        len(data) >= 24 and len(data) >= 24 + struct.unpack_from("I", data, 8)[0] for data in starts
    )


def check_whole(report, plan, ranks):
    assert report["job"]["complete"] and len(report["ranks"]) == ranks, report["warnings"]
    assert entries(report) == {name: count * ranks for name, count in plan.entries.items()}
    assert not plan.warning or warnings_with(report, plan.warning), "no warning"
    starts = [calls_of(rank).get("MPI_Init", 0) for rank in report["ranks"]]
    assert starts == [plan.uses_mpi + plan.other_mpi_starts] * ranks, f"{starts} of MPI_Init"


def check_data(sandbox, plan, ranks, way):
    is_whole = way in (LEFT_ALONE, "SIGKILL of the finisher") and plan.has_room
    if way == LEFT_ALONE and not plan.has_room:
        assert "File too large" in (sandbox.folder / "stderr").read_text(), "no word of the limit"
    if not had_saved(sandbox.folder / "run"):
        assert not is_whole and way not in LAST_ACTS, "nothing saved"
        return "nothing saved yet"
    sandbox.run("pwrwrap-merge", "run")
    report = sandbox.report()  # which checks the totals
    job = report["job"]
    if job["energy_kind"] == "measured":
        assert job["joules"] <= WATTS * (time.monotonic() - sandbox.born), "too much energy"
    unfinished = sum(not rank["complete"] for rank in report["ranks"])
    assert len(warnings_with(report, "did not finish")) == unfinished, report["warnings"]
    assert not (job["complete"] and unfinished), "complete with unfinished ranks"
    assert plan.has_room or not job["complete"], "complete without room"
    if is_whole:
        check_whole(report, plan, ranks)
    return "complete" if job["complete"] else "recovered"


def command_for(sandbox, programs, plan, ranks, way, moment):
    life = moment + 0.5 if ENDS[way] and ENDS[way] is not finisher else moment
    program = [plan.tree, "lasts", int(life * 1000)]
    if plan.uses_mpi:
        program = [programs[plan.mpi], life, *([LAST_ACTS[way]] if way in LAST_ACTS else [])]
    launcher, *count = sandbox.launcher(plan.mpi, ranks)
    wrapper = [*plan.before, "pwrwrap", "-o", "run", *plan.between]
    return [launcher, *plan.launcher_options, *count, *wrapper, *program]


def try_job(sandbox, programs, chance, plan, way):
    ranks = chance.randint(2, MOST_RANKS)
    moment = LONGEST_LIFE_SECONDS * chance.random() ** 2  # start-up is the most delicate
    job = Job(sandbox, chance, command_for(sandbox, programs, plan, ranks, way, moment))
    if job.runs_after(moment / 2) and plan.mishap:
        plan.mishap(job)
    if job.runs_after(moment / 2) and ENDS[way]:
        ENDS[way](job)
    where = f"{ranks} ranks of {plan.mpi} at {moment:.3f} s"
    has_hung = job.runs_after(PATIENCE_SECONDS)
    if left := sorted(processes_in(sandbox.folder).values()) if has_hung else job.leftovers():
        everything(job)
        return f"HARMED: {where} {'hung' if has_hung else 'left processes behind'}: {left}"
    if way in MUST_SUCCEED and job.process.returncode != 0:
        return f"HARMED: {where} exited with {job.process.returncode}"
    try:
        return check_data(sandbox, plan, ranks, way)
    except AssertionError as error:
        return f"LOST: {where}: {error!r}"


def new_sandbox(build, folder):
    folder.mkdir()
    sandbox = Sandbox(SOURCE, build, folder)
    sandbox.counter, sandbox.born = sandbox.zone("intel-rapl:0", "package-0", 0), time.monotonic()
    sandbox.env |= {"HWLOC_SYNTHETIC": f"pack:1 pu:{os.cpu_count()}", "HWLOC_THISSYSTEM": "1"}
    sandbox.env["TMPDIR"] = str(folder)  # a killed Open MPI leaves its files behind
    sandbox.env["OMPI_MCA_btl_vader_backing_directory"] = str(folder)
    return sandbox


def run_seed(build, top, programs, situations, seed):
    chance = random.Random(seed)
    situation, plan = chance.choice(situations), Plan(chance.choice(MPIS), programs["tree"])
    SITUATIONS[situation](plan)
    ways = [way for way in ENDS if plan.uses_mpi or way not in LAST_ACTS]
    way = chance.choice([*ways, LEFT_ALONE, LEFT_ALONE])
    sandbox = new_sandbox(build, top / str(seed))
    if plan.prepare:
        plan.prepare(sandbox)
    outcome = try_job(sandbox, programs, chance, plan, way)
    if outcome in OUTCOMES:
        shutil.rmtree(sandbox.folder)
    else:
        print(f"{sandbox.folder}: {situation}; {way}: {outcome}", flush=True)
    return situation, way, outcome.split(":")[0]


def print_table(title, names, counts):
    print(f"\n{title:32}{'  '.join(OUTCOMES)}")
    for name in names:
        print(f"{name:32}" + "  ".join(f"{counts[name, kind]:{len(kind)}}" for kind in OUTCOMES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1, help="of the first job; the rest count up")
    parser.add_argument("--at-once", type=int, default=2 * os.cpu_count() + 1, metavar="JOBS")
    parser.add_argument("--situation", action="append", choices=SITUATIONS, help="only these")
    options = parser.parse_args()
    build, top = options.build.resolve(), Path(tempfile.mkdtemp(prefix="soak-")).resolve()
    top.chmod(0o755)  # for the jobs that change their user
    programs = {
        mpi: new_sandbox(build, top / mpi).compile("mpi/barrier_loop.c", mpi) for mpi in MPIS
    }
    sandbox = new_sandbox(build, top / "plain")
    programs["tree"] = compile_tree(sandbox)
    compile_helpers(sandbox)
    situations = options.situation or possible_situations(sandbox)
    seeds = range(options.seed, options.seed + options.jobs)
    with ProcessPoolExecutor(options.at_once) as pool:
        results = list(pool.map(partial(run_seed, build, top, programs, situations), seeds))
    print_table("End", ENDS, Counter((way, kind) for _, way, kind in results))
    print_table("Situation", situations, Counter((name, kind) for name, _, kind in results))
    if any(kind in ("HARMED", "LOST") for *_, kind in results):
        sys.exit(1)
    shutil.rmtree(top)


if __name__ == "__main__":
    main()
