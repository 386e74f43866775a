"""Talks to pwrwrap-sensor-test, which runs the sensors' real code with a clock that we move."""

import json
import os
import select
import subprocess

import pytest
from harness import TIMEOUT_SECONDS, need

QUICK, EVERY = 1, 2
JOULE = 10**6


def as_user():
    """Words before a command, so that modes and perf_event_paranoid bind it even if we are root."""
    dropped = "-dac_override,-dac_read_search,-perfmon,-sys_admin"
    return [need("setpriv"), f"--bounding-set={dropped}"] if os.geteuid() == 0 else []


class Sensors:
    def __init__(self, bench, flags, prefix):
        self.process = subprocess.Popen(
            [*prefix, bench.build / "pwrwrap-sensor-test"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=bench.env,
            text=True,
        )
        self.describe(self.ask("open", flags))

    def describe(self, answer):
        self.sources, self.gpus, self.pending = answer["sources"], answer["gpus"], answer["pending"]
        self.listed = answer["meters"]
        self.meters = {meter["name"]: meter for meter in self.listed if not meter["passed_over"]}

    def complete(self):
        self.describe(self.ask("complete"))

    def send(self, command, argument=""):
        print(command, argument, file=self.process.stdin, flush=True)

    def receive(self):
        assert select.select([self.process.stdout], [], [], TIMEOUT_SECONDS)[0]
        return json.loads(self.process.stdout.readline())

    def ask(self, command, argument=""):
        self.send(command, argument)
        return self.receive()

    def joules_in(self, answer):
        """Also sets states: each meter's "ok", "failed" or "gap"."""
        used = {m["name"]: a for m, a in zip(self.listed, answer) if not m["passed_over"]}
        self.states = {name: state for name, (_, state) in used.items()}
        return {name: joules for name, (joules, _) in used.items()}

    def read(self, after_ms=1000, command="read"):
        return self.joules_in(self.ask(command, after_ms))

    def in_total(self, joules):
        return {name: value for name, value in joules.items() if self.meters[name]["in_total"]}

    def step(self, change=None, after_ms=1000):
        """Each meter's joules over exactly that time, at whose end the change is made."""
        before = self.read(after_ms=1000)
        if change:
            change()
        return {name: round(now - before[name], 4) for name, now in self.read(after_ms).items()}

    def view(self, **environment):
        return self.ask("visible", ";".join(f"{k}={v}" for k, v in environment.items()))

    def watch(self, after_ms=1000):
        return [use | {"processes": dict(use["processes"])} for use in self.ask("watch", after_ms)]


@pytest.fixture(name="open_sensors")
def open_sensors_fixture(bench):
    opened = []

    def open_sensors(flags=0, prefix=()):
        opened.append(Sensors(bench, flags, prefix))
        return opened[-1]

    yield open_sensors
    for sensors in opened:
        try:
            assert sensors.process.communicate(timeout=TIMEOUT_SECONDS) == ("", "")
            assert sensors.process.returncode == 0
        finally:
            sensors.process.kill()
