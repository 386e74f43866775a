"""The doctor's ceilings against likwid-bench, in turns, on the same CPUs and working sets."""

import json
import re
import shutil
import subprocess
import time
from typing import Any

from figures import heading, line
from launching import Launcher

# What likwid-bench calls its kernels for each vector unit, without and with arithmetic.
SUFFIXES = {
    "AVX-512": ("_avx512", "_avx512_fma"),
    "AVX with FMA": ("_avx", "_avx_fma"),
    "AVX": ("_avx", "_avx"),
    "SSE2": ("_sse", "_sse"),
    "SVE": ("_sve", "_sve_fma"),
    "NEON": ("", "_fma"),
}
RUN_SECONDS = 0.1  # short, so that the best of several runs has had its CPUs to itself
LEAST_RATIO = 0.9


def likwid(kernel: str, cpus: int, working_set: float, rate: float, unit: str) -> float:
    """In flops or bytes a second. It takes about RUN_SECONDS if it moves `rate` bytes a second."""
    passes = max(round(rate * RUN_SECONDS / working_set), 4)
    group = f"N:{working_set / 1000:.0f}kB:{cpus}"
    command = ["likwid-bench", "-t", kernel, "-W", group, "-i", str(passes)]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    found = re.search(rf"^M{unit}/s:\s+(\S+)", output, re.MULTILINE)
    return 1e6 * float(found[1]) if found else 0  # it has no such kernel for this processor


def pairs_of(ceilings: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """Ours, and the best of its kernels."""
    plain, fused = SUFFIXES[ceilings["vector_unit"]]
    cpus, sizes = ceilings["cpu_count"], ceilings["working_set_bytes"]
    pairs = {}
    for name, key, kernel in (
        ("double precision", "flops_per_second", "peakflops"),
        ("single precision", "single_flops_per_second", "peakflops_sp"),
    ):
        rate = ceilings["flops_per_second"] / 4
        pairs[name] = ceilings[key], likwid(kernel + fused, cpus, sizes["l1"], rate, "Flops")
    kernels = ["load" + plain, "update" + plain, "daxpy" + fused, "stream" + fused]
    for level, rate in ceilings["bytes_per_second"].items():
        pairs[level] = rate, max(likwid(k, cpus, sizes[level], rate, "Byte") for k in kernels)
    return pairs


def measure(launcher: Launcher) -> None:
    heading("The doctor's ceilings over likwid-bench's, each the best of all rounds")
    if not shutil.which("likwid-bench"):
        line("skipped", "likwid-bench is not installed")
        return
    rounds, longest_seconds = [], 0.0
    for _ in range(launcher.rounds):
        start = time.monotonic()
        command = [str(launcher.build / "pwrwrap-doctor"), "--ceilings", "-"]
        ceilings = json.loads(subprocess.check_output(command, timeout=120))
        longest_seconds = max(longest_seconds, time.monotonic() - start)
        rounds.append(pairs_of(ceilings))
    for name in rounds[0]:
        ours, theirs = (max(each[name][side] for each in rounds) for side in (0, 1))
        unit = "Gflop/s" if "precision" in name else "GB/s"
        if theirs == 0:
            line(name, f"{ours / 1e9:.1f} {unit}", "likwid-bench has no such kernel")
            continue
        verdict = "met" if ours >= LEAST_RATIO * theirs else "MISSED"
        figures = f"{ours / 1e9:.1f} against {theirs / 1e9:.1f} {unit}"
        line(name, figures, f"{ours / theirs:.0%}", f"at least {LEAST_RATIO:.0%}: {verdict}")
    verdict = "met" if longest_seconds < 20 else "MISSED"
    line("the doctor's time", f"{longest_seconds:.1f} s at most", f"limit 20 s: {verdict}")
