"""Medians with their intervals, and the lines that show them."""

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple


class Estimate(NamedTuple):
    """A median, and an interval that holds the true one with at least 95% from six values on."""

    median: float
    low: float
    high: float

    def show(self, form: str, unit: str = "") -> str:
        return f"{self.median:{form}}{unit} [{self.low:{form}}, {self.high:{form}}]"


def estimate(values: Iterable[float]) -> Estimate:
    """By order alone, since a machine's noise has long tails."""
    ordered = sorted(values)
    count, cut = len(ordered), 0
    while sum(math.comb(count, below) for below in range(cut + 2)) <= 0.025 * 2**count:
        cut += 1
    return Estimate(statistics.median(ordered), ordered[cut], ordered[-1 - cut])


def differences(own: list[float], bare: list[float]) -> list[float]:
    return [one - other for one, other in zip(own, bare, strict=True)]


def ratios(own: list[float], bare: list[float]) -> list[float]:
    return [one / other for one, other in zip(own, bare, strict=True)]


def slowdown(own: list[float], bare: list[float]) -> str:
    return estimate(ratio - 1 for ratio in ratios(own, bare)).show("+.1%")


def verdict(value: float, limit: float, form: str) -> str:
    return f"limit {limit:{form}}: {'met' if value <= limit else 'MISSED'}"


def heading(text: str) -> None:
    print(f"\n{text}")


def line(what: str, *parts: str) -> None:
    print(f"  {what:28}{'; '.join(parts)}")
