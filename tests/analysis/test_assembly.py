"""pwrwrap-report --function: instructions, loops and vectors."""

import csv
import json
import re

import pytest
from support.browser import browser, show  # noqa: F401
from support.harness import need
from support.made_up_samples import MadeUpSamples
from support.requirements import need_feature
from support.source_sampling import functions_of, line_with, record, report_of

TRIAD = """
double a[4096], b[4096], c[4096];
static inline double product(double x, double y) { return x * y; }
__attribute__((noinline)) void triad(void)
{
    for (int i = 0; i < 4096; i++)
        a[i] = b[i] + product(c[i], 3); /* <img src=x> */
}
int main(void)
{
    for (int i = 0; i < 100000; i++) {
        triad();
        __asm__ volatile("" ::: "memory");
    }
}
"""


@pytest.fixture(autouse=True)
def with_capstone(sandbox):
    need_feature(sandbox, "HAVE_CAPSTONE")


def view_of(sandbox, name, *options, check=True):
    return sandbox.run("pwrwrap-report", "--function", name, *options, "run", check=check)


def json_of(sandbox, name):
    return json.loads(view_of(sandbox, name, "--format", "json").stdout)


def made_up_run(sandbox, processor="x86_64"):
    samples = MadeUpSamples(sandbox, processor)
    samples.add_ticks(multiply=30, next=45, scalar=20, rare=5)
    return samples, samples.record()


@pytest.mark.parametrize(
    ("processor", "multiply", "bits"),
    [("x86_64", "vmulpd ymm0, ymm0, ymm1", 512), ("aarch64", "fmul v0.2d, v0.2d, v1.2d", 128)],
)
def test_loops_and_vectors_are_found(sandbox, processor, multiply, bits):
    samples, report = made_up_run(sandbox, processor)
    kernel, labels = functions_of(report)["kernel"], samples.labels
    loops = [
        (loop["offset"], loop["depth"], loop["joules"] / kernel["joules"], loop["vector_share"])
        for loop in kernel["loops"]
    ]
    # The jump back from "rare" makes no loop.
    assert loops == [
        (labels["outer"], 1, pytest.approx(0.2), 0),
        (labels["load"], 2, pytest.approx(0.75), 1),
    ]
    assert (kernel["vector_share"], kernel["vector_bits"]) == (pytest.approx(75 / 95), bits)
    rows = {row["offset"]: row for row in report["instructions"]}
    row = rows[labels["multiply"]]
    assert (row["text"], row["line"]) == (multiply, line_with(samples.source, "the vector line"))
    assert [row["arithmetic"] for row in rows.values() if row["arithmetic"]] == [
        "vector",
        "vector",  # too new for some versions of Capstone
        "scalar",
    ]
    assert sum(row["joules"] for row in rows.values()) == pytest.approx(kernel["joules"])

    text = view_of(sandbox, "kernel").stdout
    assert re.search(rf"30\.0% +\|\| +{labels['multiply']:x} v {multiply}\n", text)
    assert "79% of the arithmetic is vectorised" in text and "by the clock" in text
    assert max(map(len, text.splitlines())) <= 80
    table = view_of(sandbox, "kernel", "--format", "csv").stdout
    assert [int(row["offset"]) for row in csv.DictReader(table.splitlines())] == list(rows)


def test_stripped_code_is_grouped_by_its_unwind_entries(sandbox):
    samples = MadeUpSamples(sandbox)
    sandbox.run("x86_64-linux-gnu-strip", samples.library)
    samples.add_ticks(bare=10, bare_end=20, hidden=3, hidden_end=4, next=5)
    found = {row["function"]: row["samples"] for row in samples.record()["functions"]}
    bare, hidden = (f"libloops.so+0x{samples.labels[name]:x}" for name in ("bare", "hidden"))
    assert {name: n for name, n in found.items() if n} == {bare: 30, hidden: 7, "kernel": 5}
    assert [row["text"] for row in json_of(sandbox, hidden)["instructions"]] == ["nop", "ret"]


def test_instructions_outlast_the_binary(sandbox):
    samples, _ = made_up_run(sandbox)
    before = view_of(sandbox, "kernel").stdout
    samples.library.unlink()
    sandbox.run("pwrwrap-merge", "run")
    assert view_of(sandbox, "kernel").stdout == before


def record_triad(sandbox, *flags):
    source = sandbox.folder / "triad.c"
    source.write_text(TRIAD)
    record(sandbox, sandbox.compile(str(source), None, "-O2", *flags, compiler="gcc"))
    return json_of(sandbox, "triad")


def test_a_compiled_loop_shows_whether_it_is_vectorised(sandbox, show):  # noqa: F811
    assert record_triad(sandbox, "-fno-tree-vectorize")["function"]["vector_share"] == 0
    (sandbox.folder / "run").rename(sandbox.folder / "scalar")
    view = record_triad(sandbox, "-ftree-vectorize")
    (loop,) = view["function"]["loops"]
    assert (loop["first_line"], loop["last_line"], loop["vector_share"]) == (6, 7, 1)
    assert {row["function"] for row in view["instructions"]} == {"triad", "product"}
    own = [
        row for row in report_of(sandbox)["functions"] if row["function"] in ("triad", "product")
    ]
    assert sum(row["joules"] for row in view["instructions"]) == pytest.approx(
        sum(row["joules"] for row in own)
    )
    assert "triad.c:7  a[i] = b[i] + product(c[i], 3);" in view_of(sandbox, "triad").stdout
    assert "from 0% to 100% vectorised" in sandbox.run("pwrwrap-compare", "scalar", "run").stdout

    page = show(sandbox.folder / "run")
    assert any("<img src=x>" in text for text in page.texts("#assembly .source-line td"))
    assert any("vector" in text for text in page.texts("#assembly .instruction td"))
    assert any("100% of the arithmetic" in text for text in page.texts("#assembly dd"))
    assert "triad" in page.texts("#modules td")


def test_a_name_is_found_as_users_type_it(sandbox):
    need_feature(sandbox, "HAVE_DEMANGLER")
    record(sandbox, sandbox.compile("functions/solver.cpp", None, compiler=need("g++")))
    relax = "physics::Solver<double>::relax(double)"
    for name in (relax, " relax ", "RELAX", "Solver::relax", "physics::Solver::relax", "...elax(d"):
        assert json_of(sandbox, name)["function"]["function"] == relax
    for name, message in (
        ("scale", "fits several functions: 'physics::scale("),
        ("absent\x1b[2J", "was sampled; the largest are"),
        ("", "takes a name"),
    ):
        done = view_of(sandbox, name, check=False)
        assert done.returncode and message in done.stderr and "\x1b" not in done.stderr
    assert "no instructions of this function" in view_of(sandbox, "main").stdout
    assert "takes no --by" in view_of(sandbox, "relax", "--by", "rank", check=False).stderr


def test_a_run_without_samples_says_how_to_get_them(sandbox):
    sandbox.wrap("true", mpi=None)
    done = view_of(sandbox, "main", check=False)
    assert done.returncode == 1 and "--sample-source" in done.stderr
