"""What users build on never goes: symbols, flags, variables, JSON keys, stored names and runs.

data/pins has a file for each kind. PWRWRAP_ADD_PINS=1 adds what is new to them, as before a
release. No line is ever removed.
"""

import json
import os
import re
import shutil
from pathlib import Path

import h5py
import pytest
from support.harness import calls_of, need, set_counters_command
from support.installation import flags_of
from support.machines import Machine
from support.requirements import need_feature, need_perf
from support.source_sampling import record

DATA = Path(__file__).resolve().parents[1] / "data"
RICH = "format-1-gpus-source"
SITES = "format-1-sites"
COMMANDS = ("", "-compare", "-doctor", "-ledger", "-merge", "-monitor", "-report")
# Their keys are the user's or the machine's words.
MAPS = {"tags", "counters", "joules_by_kind", "environment"}
TYPES = {
    dict: "object",
    list: "array",
    str: "text",
    bool: "boolean",
    int: "number",
    float: "number",
}


def assert_pinned(name, found):
    path = DATA / f"pins/{name}.txt"
    pinned = set(path.read_text().splitlines())
    assert not pinned - found, f"gone: {', '.join(sorted(pinned - found))}"
    if os.environ.get("PWRWRAP_ADD_PINS"):
        path.write_text("".join(f"{line}\n" for line in sorted(found)))


def keys_of(value, path=""):
    """Lines such as ".ranks[].joules number". Anything may also be null."""
    keys = {f"{path} {TYPES[type(value)]}"} if path and value is not None else set()
    if isinstance(value, list):
        keys.update(*(keys_of(item, f"{path}[]") for item in value))
    elif isinstance(value, dict):
        is_map = path.rpartition(".")[2] in MAPS
        keys.update(*(keys_of(v, f"{path}.{'*' if is_map else k}") for k, v in value.items()))
    return keys


def json_keys(sandbox, command, *arguments):
    lines = sandbox.run(command, "--format=json", *arguments).stdout
    return keys_of(json.JSONDecoder().raw_decode(lines)[0])


def stored(sandbox, folder, name):
    target = sandbox.folder / folder / name
    return shutil.copytree(DATA / folder / name, target, copy_function=shutil.copyfile)


@pytest.fixture
def runs(sandbox):
    names = ("finished", "killed", "merged")
    return [stored(sandbox, folder, name) for folder in ("format-1", RICH) for name in names]


@pytest.mark.parametrize("library", ["libpwrwrap", "libpwrwrap-preload"])
def test_exported_symbols(sandbox, library):
    path = sandbox.build / f".libs/{library}.so"
    symbols = sandbox.run(need("nm"), "-D", "--defined-only", "-j", path).stdout.split()
    assert_pinned(library, set(symbols) - {"_end", "_edata", "__bss_start"})


def test_the_librarys_name_is_the_one_that_programs_were_linked_to(sandbox):
    dynamic = sandbox.run(
        need("readelf"), "--dynamic", sandbox.build / ".libs/libpwrwrap.so"
    ).stdout
    assert "soname: [libpwrwrap.so.0]" in dynamic


def test_flags(sandbox):
    commands = [sandbox.build / f"pwrwrap{suffix}" for suffix in COMMANDS]
    assert_pinned("flags", {f"{path.name} {flag}" for path in commands for flag in flags_of(path)})


def test_variables(sandbox):
    """One that is heeded is named when its value is nonsense."""

    def is_heeded(name):
        done = sandbox.run("pwrwrap", "true", env=sandbox.env | {name: "x" * 5000}, check=False)
        return done.returncode == 125 and name in done.stderr

    named = set(re.findall(r"PWRWRAP_\w+", (sandbox.source / "docs/man/pwrwrap.1").read_text()))
    assert_pinned("variables", set(filter(is_heeded, named - {"PWRWRAP_SYSROOT"})))


def test_keys_of_a_report(sandbox, runs):
    costs = ["--carbon-intensity=300", "--pue=1.2", "--price=0.3", "--currency=EUR"]
    runs.append(stored(sandbox, "format-1-kernels", "finished"))
    runs.append(stored(sandbox, SITES, "merged"))
    keys = [json_keys(sandbox, "pwrwrap-report", *costs, run) for run in runs]
    assert_pinned("report", set().union(*keys))


def test_keys_of_a_report_on_steps(sandbox, runs):
    assert_pinned("steps", json_keys(sandbox, "pwrwrap-report", RICH))


def test_keys_of_a_ledger(sandbox, runs):
    need_feature(sandbox, "HAVE_SQLITE")
    costs = ["--carbon-intensity=300", "--pue=1.2", "--price=0.3", "--currency=EUR"]
    commands = [["add", "site.db", RICH], ["sum", "site.db", "--by=user,month", *costs]]
    keys = [json_keys(sandbox, "pwrwrap-ledger", *command) for command in commands]
    assert_pinned("ledger", set().union(*keys))


def test_keys_of_a_comparison(sandbox, runs):
    keys = [json_keys(sandbox, "pwrwrap-compare", *by, *runs) for by in ([], ["--group-by=kept"])]
    assert_pinned("compare", set().union(*keys))


@pytest.mark.parametrize(
    ("tool", "arguments"), [("doctor", []), ("monitor", ["--duration=0.2", "--interval=100"])]
)
def test_keys_of_a_tool(sandbox, tool, arguments):
    sandbox.zone("intel-rapl:0", "package-0")
    Machine(sandbox).add_gpu().draw(60)
    assert_pinned(tool, json_keys(sandbox, f"pwrwrap-{tool}", *arguments))


def stored_names(files):
    """Lines such as "/node/socket-N", "/node @governor" and "/node/domains [limit_watts]"."""
    names = set()

    def note(_, item):
        path = re.sub(r"-\d+", "-N", item.name)
        columns = list(item.dtype.names or ()) if isinstance(item, h5py.Dataset) else []
        columns += [column.decode() for column in item.attrs.get("columns", ())]
        names.add(path)
        names.update(f"{path} @{attribute}" for attribute in item.attrs)
        names.update(f"{path} [{column}]" for column in columns)

    for path in files:
        with h5py.File(path) as file:
            note("/", file)
            file.visititems(note)
    return names


@pytest.mark.parametrize("folder", ["format-1", RICH])
def test_every_name_in_a_released_run_is_still_written(sandbox, folder):
    """By a new run of the same kind, since a merge of the old one may copy what it holds."""
    need_feature(sandbox, "HAVE_LIBPFM")
    need_perf(sandbox)
    counters = [sandbox.zone("intel-rapl:0", "package-0"), sandbox.zone("intel-rapl:0:0", "dram")]
    moves = set_counters_command(dict.fromkeys(counters, 10**7))
    options = ["--tag=kept=yes", "--events=task-clock"]
    command = ["sh", "-c", f"{moves}; exec {sandbox.compile('app.c')}"]
    if folder == RICH:
        Machine(sandbox).add_gpu().draw(60)
        Machine(sandbox).add_gpu().draw(60)
        sandbox.env["CUDA_VISIBLE_DEVICES"] = "0,1"
        record(sandbox, *options, *command, mpi="openmpi")
    else:
        sandbox.wrap(*options, *command)

    def assert_still_written(pattern):
        released = stored_names((DATA / folder).glob(f"*/{pattern}"))
        gone = released - stored_names(sandbox.folder.glob(f"run/{pattern}"))
        # These were the recorder's own shares of a GPU's energy. They are still read.
        gone = {name for name in gone if not name.startswith("/rank/charges")}
        assert released and not gone, "gone:\n" + "\n".join(sorted(gone))

    assert_still_written("rank-*.h5")
    sandbox.run("pwrwrap-merge", "--prune", "run")
    assert_still_written("job.h5")


@pytest.mark.parametrize("name", ["finished", "killed", "merged"])
def test_stored_runs_with_gpus_and_samples_open_whole(sandbox, name):
    report = sandbox.report(stored(sandbox, RICH, name))
    assert report["job"]["complete"] == (name != "killed")
    assert [(domain["kind"], domain["joules"]) for domain in report["domains"]] == [
        ("package", pytest.approx(10)),
        ("dram", pytest.approx(2)),
        ("gpu", pytest.approx(100)),
        ("gpu", pytest.approx(30)),
    ]
    for rank, joules in zip(report["ranks"], (100, 30)):
        attributed = sum(phase["joules_by_kind"].get("gpu", 0) for phase in rank["phases"])
        assert attributed == pytest.approx(joules) and calls_of(rank)["MPI_Allreduce"] == 20
    functions = report["functions"]
    assert sum(row["joules"] for row in functions) == pytest.approx(report["job"]["rank_joules"])
    # Only a merged run has names without the program, which is not kept.
    assert any(row["module"].endswith("app") for row in functions if row["module"])
    assert name != "merged" or "work" in [row["function"] for row in functions]


@pytest.mark.parametrize(
    ("name", "flood", "written"),
    [
        ("finished", 2629737, 12853164),
        ("merged", 2629737, 12853164),
        ("node-files", 2351923, 12913584),
    ],
)
def test_stored_runs_with_sites_waits_and_io_open_whole(sandbox, name, flood, written):
    report = sandbox.report(stored(sandbox, SITES, name))
    assert report["job"]["complete"] and len(report["ranks"]) == 2
    assert [row["bytes"] for row in report["io"]].count(written) == 1
    receives = {(s["calls"], s["bytes"]): s for s in report["sites"] if s["call"] == "MPI_Recv"}
    assert set(receives) == {(10, 80), (10, 10 << 20), (10, 80 << 20), (flood, 4 * flood)}
    assert receives[10, 80]["wait_seconds"] == pytest.approx(0.6, rel=0.01)
    assert receives[10, 80]["waits_for"][0]["rank"] == 1
    assert name != "merged" or receives[10, 80]["line"] == 28
