#!/usr/bin/env python3
"""Plots power over time and the largest phases from a merged run: plot_job.py DIR FIGURE.pdf"""

import sys

import h5py
import matplotlib.pyplot as plt
import numpy as np


def phase_name(job: h5py.File, region: int, call: bytes) -> str:
    names = [call] if call else []
    while region >= 0:
        row = job["regions"][region]
        names.insert(0, row["name"])
        region = row["parent"]
    return b" > ".join(names).decode().replace("$", r"\$") or "(computation)"


def plot(job: h5py.File, path: str) -> None:
    figure, (above, below) = plt.subplots(2, figsize=(7, 6), layout="constrained")
    power = job["power"][:]
    for kind in np.unique(power["kind"]):
        rows = power[power["kind"] == kind]
        watts = rows["joules"] / rows["seconds"]
        above.step(rows["start_seconds"], watts, where="post", label=kind.decode())
    title = f"{job.attrs['joules']:.0f} J, {job.attrs['energy_kind'].decode()}"
    above.set(title=title, xlabel="Time (s)", ylabel="Power (W)", ylim=(0, None))
    above.legend()

    phases = np.sort(job["phases"][:], order="joules")[-10:]
    names = [phase_name(job, phase["region"], phase["call"]) for phase in phases]
    below.barh(range(len(names)), phases["joules"], xerr=phases["joules_error"], tick_label=names)
    below.set(xlabel="Energy over all ranks (J), with 95% intervals")
    figure.savefig(path)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with h5py.File(f"{sys.argv[1]}/job.h5") as file:
        plot(file, sys.argv[2])
