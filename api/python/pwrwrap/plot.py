"""The plots that go into papers, of runs from pwrwrap.load. They need matplotlib.

    pwrwrap.plot.power(run).figure.savefig("power.pdf")

Each draws into ax, or into a new figure as wide as a journal's column, and returns the axes.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
import pandas
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ._run import Run

__all__ = ["compare", "largest", "phases", "power", "ranks"]

_COLUMN_INCHES = 3.5
_LONGEST_LABEL = 36
# What a long C++ name loses, in turn: arguments, templates and namespaces.
_DETAILS = (r"(?<=[\w>])\([^()]*\)$", r"(?<=\w)<[^<>]*>", r"\w+::")
_LEAST_SHARE = 0.0005  # of a bar that can be seen
_IDLE, _OTHERS = "(idle hardware)", "(other processes)"
# Okabe and Ito's, which readers with any colour vision can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#f0e442")
_GREYS = {_IDLE: "#cccccc", _OTHERS: "#555555"}
_GREY = "#999999"


def _axes(ax: Axes | None, height_inches: float = 2.4) -> Axes:
    if ax is None:
        ax = pyplot.subplots(figsize=(_COLUMN_INCHES, height_inches), constrained_layout=True)[1]
        ax.tick_params(labelsize="x-small")
        for axis in (ax.xaxis, ax.yaxis):
            axis.label.set_size("small")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def _label(name: object) -> str:
    """Short, and never taken for TeX."""
    text = "".join(c if c.isprintable() else "?" for c in str(name))
    for pattern in _DETAILS:
        while len(text) > _LONGEST_LABEL and re.search(pattern, text):
            text = re.sub(pattern, "", text, count=1)
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL // 2]}...{text[3 - _LONGEST_LABEL // 2 :]}"
    return text.replace("$", r"\$")


def _legend(ax: Axes, handles: Sequence[Any], names: Sequence[object]) -> None:
    # matplotlib leaves out a label that starts with an underscore.
    labels = [f" {_label(name)}" for name in names]
    columns = max(1, min(4, 44 // max(map(len, labels), default=1)))
    place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    ax.legend(handles, labels, ncol=columns, fontsize="x-small", frameon=False, **place)


def _scale(largest_value: float, quantity: str, unit: str, *runs: Run) -> tuple[float, str]:
    """A divisor that keeps the ticks short, and the axis's title, which owns up to estimates."""
    steps = (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1.0))
    prefix, divisor = next((step for step in steps if largest_value >= step[1]), ("m", 1e-3))
    kinds = {run.job["energy_kind"] for run in runs}
    remark = ", estimated" if kinds == {"estimated"} else ", partly estimated"
    return divisor, f"{quantity} ({prefix}{unit}{'' if kinds == {'measured'} else remark})"


def _pooled(joules: pandas.DataFrame, top: int) -> pandas.DataFrame:
    """The largest columns, and one for the sum of all others."""
    order = joules.sum().sort_values(ascending=False, kind="stable").index
    if len(order) <= top + 1:
        return joules[order]
    rest = joules[order[top:]].sum(axis=1).rename(f"({len(order) - top} more)")
    return pandas.concat([joules[order[:top]], rest], axis=1)


def _colours(names: Sequence[str], top: int) -> list[str]:
    own = [_COLOURS[i % len(_COLOURS)] if i < top else _GREY for i in range(len(names))]
    return [_GREYS.get(name, colour) for name, colour in zip(names, own)]


def _outside_the_ranks(run: Run) -> dict[str, float]:
    joules = {_IDLE: run.job["idle_joules"], _OTHERS: run.job["other_joules"]}
    return {
        name: value for name, value in joules.items() if value > _LEAST_SHARE * run.job["joules"]
    }


def _stack_steps(ax: Axes, edges: Any, values: pandas.DataFrame, top: int) -> None:
    """One shape a column, however many rows there are."""
    names, below, handles = list(values), numpy.zeros(len(values)), []
    for name, colour in zip(names, _colours(names, top)):
        above = below + values[name].to_numpy()
        handles.append(ax.stairs(above, edges, baseline=below, fill=True, color=colour, lw=0))
        below = above
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, None))
    _legend(ax, handles, names)


def power(run: Run, ax: Axes | None = None) -> Axes:
    """The power of all nodes over time, stacked by kind of domain."""
    rows = run.power
    if rows.empty:
        raise ValueError("this run has no timeline of power")
    watts = rows.pivot_table("watts", "start_seconds", "kind", aggfunc="sum", fill_value=0)
    watts = watts.reindex(columns=rows["kind"].unique(), fill_value=0)
    edges = [*watts.index, (rows["start_seconds"] + rows["seconds"]).max()]
    divisor, title = _scale(watts.sum(axis=1).max(), "Power", "W", run)
    ax = _axes(ax)
    _stack_steps(ax, edges, watts / divisor, len(watts.columns))
    ax.set(xlabel="Time (s)", ylabel=title)
    return ax


def ranks(run: Run, top: int = 5, ax: Axes | None = None) -> Axes:
    """Each rank's energy, stacked by the largest phases."""
    rows = run.rank_phases
    if rows.empty:
        raise ValueError("this run has no ranks")
    joules = rows.pivot_table("joules", "rank", "phase", aggfunc="sum", fill_value=0)
    joules = _pooled(joules, top).reindex(range(rows["rank"].max() + 1), fill_value=0)
    divisor, title = _scale(joules.sum(axis=1).max(), "Energy", "J", run)
    ax = _axes(ax, 3.0)
    _stack_steps(ax, numpy.arange(len(joules) + 1) - 0.5, joules / divisor, top)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.set(xlabel="Rank", ylabel=title)
    return ax


def _names_of(rows: pandas.DataFrame, table: str) -> list[str]:
    if table == "sites":
        places = zip(rows["call"], rows["file"], rows["line"], rows["function"])
        return [
            f"{call} at {file.rpartition('/')[2]}:{line}"
            if line
            else f"{call} in {function or '?'}"
            for call, file, line, function in places
        ]
    columns = (table[:-1], "name", "path")
    return [str(name) for name in rows[next((c for c in columns if c in rows), rows.columns[0])]]


def _draw_bars(run: Run, table: str, top: int, more: Mapping[str, float], ax: Axes | None) -> Axes:
    rows = getattr(run, table).sort_values("joules", ascending=False, kind="stable")
    if rows.empty:
        raise ValueError(f"this run has no {table}")
    shown = rows if len(rows) <= top + 1 else rows.head(top)
    # Regions hold each other, so their sum means nothing.
    if len(shown) < len(rows) and table != "regions":
        more = {f"({len(rows) - top} more)": rows["joules"].iloc[top:].sum(), **more}
    joules = numpy.array([*shown["joules"], *more.values()])
    divisor, title = _scale(joules.max(), "Energy", "J", run)
    ax = _axes(ax, 0.7 + 0.17 * len(joules))
    colours = [_COLOURS[0]] * len(shown) + [_GREYS.get(name, _GREY) for name in more]
    labels = [_label(name) for name in (*_names_of(shown, table), *more)]
    ax.barh(range(len(joules)), joules / divisor, color=colours, tick_label=labels)
    if "joules_error" in shown:
        middles, errors = shown["joules"] / divisor, shown["joules_error"] / divisor
        ax.errorbar(middles, range(len(shown)), xerr=errors, fmt="none", ecolor="black", lw=0.8)
    ax.set(xlabel=title, xlim=(0, None), ylim=(len(joules) - 0.4, -0.6))
    return ax


def phases(run: Run, top: int = 8, ax: Axes | None = None) -> Axes:
    """The largest phases with their 95% intervals. With the grey bars they add up to the total."""
    return _draw_bars(run, "phases", top, _outside_the_ranks(run), ax)


def largest(run: Run, table: str, top: int = 8, ax: Axes | None = None) -> Axes:
    """The largest rows of a table such as "functions", "kernels" or "sites", with 95% intervals."""
    return _draw_bars(run, table, top, {}, ax)


def compare(runs: Mapping[Any, Run], top: int = 5, ax: Axes | None = None) -> Axes:
    """A bar for each run, under its key: its whole energy, stacked by the largest phases."""
    if not runs:
        raise ValueError("there is no run to compare")
    sums = [run.phases.groupby("phase")["joules"].sum() for run in runs.values()]
    inside = _pooled(pandas.DataFrame(sums).reset_index(drop=True).fillna(0), top)
    outside = pandas.DataFrame([_outside_the_ranks(run) for run in runs.values()]).fillna(0)
    joules = pandas.concat([inside, outside], axis=1)
    divisor, title = _scale(joules.sum(axis=1).max(), "Energy", "J", *runs.values())
    ax = _axes(ax, 3.0)
    names, below, handles = list(joules), numpy.zeros(len(runs)), []
    for name, colour in zip(names, _colours(names, top)):
        heights = joules[name].to_numpy() / divisor
        handles.append(ax.bar(range(len(runs)), heights, bottom=below, color=colour))
        below = below + heights
    ax.set_xticks(range(len(runs)))
    ax.set_xticklabels([_label(key) for key in runs])
    ax.set(ylabel=title)
    _legend(ax, handles, names)
    return ax
