"""Records a run whose samples of code are made up, in the layout of linux/perf_event.h."""

import os
import struct

import pytest

from support.harness import need
from support.launching import wrapper_with_stand_in
from support.requirements import need_feature
from support.source_sampling import report_of

RECORD_SAMPLE, RECORD_MMAP2 = 9, 10
KERNEL, USER, EXACT_IP = 1, 2, 1 << 14
HEAD = 0x10007  # IDENTIFIER, IP, TID and TIME
CALLCHAIN, REGS_USER, STACK_USER, DATA_SRC = 0x20, 0x1000, 0x2000, 0x8000
CONTEXT_USER = 2**64 - 512
PID, BASE = 5_000_000, 0x7F00_0000_0000


def perf_record(kind, misc, body):
    return struct.pack("=IHH", kind, misc, 8 + len(body)) + body


class MadeUpSamples:
    """They fall on the labels of tests/programs/functions/loops_PROCESSOR.S."""

    def __init__(self, sandbox, processor="x86_64"):
        need_feature(sandbox, "HAVE_LIBDW")
        if os.uname().machine not in ("x86_64", "aarch64"):
            pytest.skip("samples have another layout on this processor")
        self.sandbox, self.library = sandbox, sandbox.folder / "libloops.so"
        self.source = sandbox.source / f"tests/programs/functions/loops_{processor}.S"
        compiler = need(f"{processor}-linux-gnu-gcc")
        sandbox.run(compiler, "-g", "-shared", "-nostdlib", self.source, "-o", self.library)
        symbols = sandbox.run(f"{processor}-linux-gnu-nm", self.library).stdout.splitlines()
        self.labels = {line.split()[2]: int(line.split()[0], 16) for line in symbols}
        (sandbox.root / "perf").mkdir()

    def event(self, kind, config, sample_type):
        path = self.sandbox.root / f"perf/{kind:x}-{config:x}-{sample_type:x}"
        path.touch()
        return path

    def add(self, event, label, count, tail=b"", misc=USER | EXACT_IP):
        head = struct.pack("=QQIIQ", event.stat().st_ino, BASE + self.labels[label], PID, PID, 2)
        with event.open("ab") as file:
            file.write(perf_record(RECORD_SAMPLE, misc, head + tail) * count)

    def add_ticks(self, **counts):
        """With a chain of one address, no registers and no copy of the stack."""
        clock = self.event(1, 0, HEAD | CALLCHAIN | REGS_USER | STACK_USER)
        status, name = self.library.stat(), os.fsencode(self.library)
        body = struct.pack(
            "=IIQQQIIQQII", PID, PID, BASE, status.st_size, 0, 0, 0, status.st_ino, 0, 5, 2
        )
        body += name + bytes(8 - len(name) % 8)
        body += struct.pack("=IIQQ", PID, PID, 1, clock.stat().st_ino)
        clock.write_bytes(perf_record(RECORD_MMAP2, USER, body))
        for label, count in counts.items():
            tail = struct.pack("=5Q", 2, CONTEXT_USER, BASE + self.labels[label], 0, 0)
            self.add(clock, label, count, tail, USER)

    def describe(self, unit, files):
        for name, text in files.items():
            path = self.sandbox.root / "sys/bus/event_source/devices" / unit / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")

    def record(self, *options, **variables):
        work = "i=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done"
        wrapper = wrapper_with_stand_in(self.sandbox, "made_up_samples.c")
        command = [wrapper, "-o", "run", "--sample-source", *options, "sh", "-c", work]
        self.sandbox.run(*command, env=self.sandbox.env | variables)
        return report_of(self.sandbox)
