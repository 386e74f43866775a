"""The benchmark's intervals and its arguments. Its timings are no tests."""

import random
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.harness import need

BENCH = Path(__file__).resolve().parents[2] / "bench"
estimate = runpy.run_path(BENCH / "figures.py")["estimate"]


def test_an_interval_leaves_out_as_many_values_as_the_binomial_allows():
    assert estimate(range(1, 8)) == (4, 1, 7)
    assert estimate(range(1, 10)) == (5, 2, 8)
    assert estimate(range(1, 22)) == (11, 6, 16)


def test_intervals_hold_the_median_of_skewed_noise():
    noise = random.Random(8)
    found = [estimate(noise.lognormvariate(0, 2) for _ in range(15)) for _ in range(1000)]
    assert 950 <= sum(low <= 1 <= high for _, low, high in found) <= 985


@pytest.mark.parametrize("stored", [1200, 900, 300])
def test_samples_that_a_full_store_has_dropped_count_as_taken(monkeypatch, stored):
    monkeypatch.syspath_prepend(BENCH)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    bench = SimpleNamespace(**runpy.run_path(BENCH / "samples.py"))
    samples = [bench.Sample(0.01, True), bench.Sample(0.03, False)] * (stored // 2)
    cost = bench.cost_of(samples, bench.Moment(100, 1, 2), bench.Moment(124, 1.096, 2.12))
    assert cost == pytest.approx(bench.Cost(50, 80, 0.004, 0.005, 0.5, stored / 1200))
    assert cost.recorder_us == pytest.approx(100)


def test_a_peer_whose_library_is_missing_is_refused(sandbox):
    done = sandbox.run(sys.executable, BENCH / "run.py", sandbox.build, "tool=no.so", check=False)
    assert done.returncode == 2 and "'tool=no.so' is not" in done.stderr


@pytest.mark.parametrize("target", ["accuracy", "bench", "soak"])
def test_a_measurement_without_python_says_what_it_needs(sandbox, target):
    make = [need("make"), "-C", sandbox.build, "-o", "Makefile", "-o", "all", "TEST_PYTHON="]
    done = sandbox.run(*make, target, env=sandbox.env | {"MAKEFLAGS": ""}, check=False)
    assert done.returncode == 2
    assert f"make {target} needs a Python with h5py and pytest" in done.stderr
