"""Whole machines under the recorder: their meters add up once, and their gauges are kept."""

import h5py
import pytest
from harness import HeldJob, warnings_with
from machines import MACHINES, Machine
from pytest import approx

CRAY = "sys/cray/pm_counters"


def two_sockets(bench, name):
    bench.env |= {"HWLOC_SYNTHETIC": "package:2 pu:1", "HWLOC_THISSYSTEM": "1"}
    return Machine(bench, name)


def totalled(report):
    return {d["name"]: d["joules"] for d in report["domains"] if d["in_total"]}


def joules_of_kind(report, kind):
    return sum(phase["joules_by_kind"].get(kind, 0) for phase in report["phases"])
