#!/usr/bin/env python3
"""Plots power over time and the largest phases of a run: plot_job.py DIR FIGURE.pdf"""

import sys
from pathlib import Path

# make install puts the package beside this script.
sys.path.append(str(Path(__file__).resolve().with_name("python")))

import pwrwrap.plot  # noqa: E402
from matplotlib import pyplot  # noqa: E402

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    run = pwrwrap.load(sys.argv[1])
    figure, (above, below) = pyplot.subplots(2, figsize=(7, 6), constrained_layout=True)
    pwrwrap.plot.power(run, ax=above)
    pwrwrap.plot.phases(run, top=10, ax=below)
    figure.savefig(sys.argv[2])
