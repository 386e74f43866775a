#!/usr/bin/env python3
"""Time the HTML report of a simulated run of 10,000 ranks in headless Chromium.

Fails if it misses a limit. Needs Chromium and Selenium, as the tests do.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from figures import estimate, heading, line, verdict
from merge import cost_of, generate

RANKS, ROUNDS = 10000, 7
MOST_MEGABYTES, MOST_OPENING_SECONDS, MOST_PICKING_SECONDS = 3.0, 1.0, 0.1

# Each is the argument of the page's select(), in which `round` differs from one pick to the next.
PICKS = {
    "a rank": "{ rank: 1000 + round }",
    "2,000 ranks": "{ rank: `${round}-${1999 + round}` }",
    "a node": "{ node: nodeRows[round].name }",
    "a phase": "{ phase: data.phases[round % 4].key }",
    "a stretch of time": "{ time: `${round}-${10 + round}` }",
}

# A message that is sent in an animation frame arrives once that frame has been painted.
PAINTED = """const painted = () => new Promise((resume) => requestAnimationFrame(() => {
        const channel = new MessageChannel();
        channel.port1.onmessage = () => resume(performance.now() / 1000);
        channel.port2.postMessage(null);
    }));"""


class Times(NamedTuple):
    """In seconds. CPU time is that of the page's thread, which a busy machine hardly changes."""

    in_sight: float
    whole: float
    cpu: float


def cpu_seconds(driver: Any) -> float:
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))


def run(driver: Any, script: str) -> Any:
    return driver.execute_script(f"return (async () => {{ {PAINTED} {script} }})()")


def time_opening(driver: Any, page: Path) -> Times:
    driver.get("about:blank")
    driver.get(page.as_uri())
    seconds = run(driver, "return painted()")
    return Times(seconds, seconds, cpu_seconds(driver))


def time_picking(driver: Any, picks: str, number: int) -> Times:
    """With the ranks in sight, which have the most marks."""
    run(driver, 'goTo(new Map(), null); showSection("ranks"); await painted(); await painted()')
    before = cpu_seconds(driver)
    script = f"""const [round, start] = [{number}, performance.now() / 1000];
        select({picks});
        const inSight = await painted();
        redrawOverdue();
        return [inSight - start, (await painted()) - start]"""
    in_sight, whole = run(driver, script)
    return Times(in_sight, whole, cpu_seconds(driver) - before)


def is_met(what: str, rounds: list[Times], limit: float) -> bool:
    in_sight, whole, cpu = (estimate(column) for column in zip(*rounds, strict=True))
    rest = f"the whole page {whole.median:.3f} s, with {cpu.median:.3f} s of CPU time"
    line(what, in_sight.show(".3f", " s"), verdict(in_sight.median, limit, "g"), rest)
    return in_sight.median <= limit


def measure(page: Path) -> bool:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    driver = importlib.import_module("support.browser").chromium()
    driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    megabytes = page.stat().st_size / 1e6
    line("size", f"{megabytes:.2f} MB", verdict(megabytes, MOST_MEGABYTES, "g"))
    openings = [time_opening(driver, page) for _ in range(ROUNDS)]
    results = [megabytes <= MOST_MEGABYTES, is_met("opening", openings, MOST_OPENING_SECONDS)]
    for what, picks in PICKS.items():
        rounds = [time_picking(driver, picks, number) for number in range(ROUNDS)]
        results.append(is_met(f"picking {what}", rounds, MOST_PICKING_SECONDS))
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--run", type=Path, help="a merged run to use in place of a simulated one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        page = Path(name) / "page.html"
        folder = options.run or Path(name) / "run"
        if not options.run:
            cost_of([options.build / "pwrwrap-merge", generate(options.build, folder, RANKS)])
        heading("The HTML report")
        cost = cost_of([options.build / "pwrwrap-report", "--format=html", "-o", page, folder])
        line("writing", f"{cost.seconds:.2f} s")
        sys.exit(0 if measure(page) else 1)


if __name__ == "__main__":
    main()
