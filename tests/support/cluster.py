"""A real Slurm of two nodes, n1 and n2, on the loopback interface and in a folder of its own."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.harness import TIMEOUT_SECONDS, Sandbox, need, wait_until
from support.requirements import is_configured_with

NODES = ("n1", "n2")
CPUS = max(2, os.sysconf("SC_NPROCESSORS_ONLN"))
PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch", "srun")
MPI_TYPES = {"openmpi": "--mpi=pmix", "mpich": "--mpi=pmi2"}
PARTS = (
    "pwrwrap",
    "pwrwrap-allocation",
    "pwrwrap-recorder",
    "pwrwrap-finisher",
    "pwrwrap-doctor",
    ".libs/libpwrwrap-cuda.so",
    ".libs/libpwrwrap-preload.so",
    ".libs/spank_pwrwrap.so",
)
TASK_PROLOG = "#!/bin/sh\necho export FROM_PROLOG=$FROM_PROLOG$(/bin/echo +)\n"
ENVIRONMENT = {
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def lacks(what):
    """With PWRWRAP_TEST_SLURM=1, as in CI, a missing cluster is a failure."""
    (pytest.fail if os.environ.get("PWRWRAP_TEST_SLURM") == "1" else pytest.skip)(what)


def as_user(name):
    """Options that make a sandbox's command that user's."""
    user = pwd.getpwnam(name)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


class Cluster:
    """Any user can reach its folder, which therefore has a copy of the build's parts."""

    def __init__(self, build, folder, settings=None):
        self.folder, self.daemons, self.settings = folder, [], settings or {}
        self.parts = folder / "parts"
        self.env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "SLURM_CONF": f"{folder}/slurm.conf"}
        folder.chmod(0o755)
        for name in ("state", "parts/.libs", *NODES):
            (folder / name).mkdir(parents=True)
        for name in PARTS:
            if (build / name).exists():
                shutil.copy(build / name, self.parts / name)

    def plug(self, *arguments):
        """Each step and each command reads the file anew."""
        line = f"required {self.parts}/.libs/spank_pwrwrap.so {' '.join(arguments)}\n"
        (self.folder / "plugstack.conf").write_text(line)

    def unplug(self):
        (self.folder / "plugstack.conf").write_text("")

    def configure(self):
        host, (control_port, *ports) = socket.gethostname().split(".")[0], free_ports(3)
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "SlurmctldPort": control_port,
            "FirstJobId": control_port * 1000,  # two clusters' jobs may meet on this host
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "AuthInfo": f"socket={self.folder}/munge.socket",
            "SlurmUser": "root",
            "StateSaveLocation": self.folder / "state",
            "SlurmctldPidFile": self.folder / "slurmctld.pid",
            "SlurmdSpoolDir": self.folder / "%n",
            "SlurmdPidFile": self.folder / "%n/pid",
            "TmpFS": self.folder / "%n",
            "SlurmdParameters": "config_overrides",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1",
            "KillWait": 2,
            "TaskProlog": self.folder / "task-prolog",  # as many sites have
            "PrologFlags": "Alloc",
        } | self.settings
        lines = [f"{key}={value}" for key, value in settings.items() if value is not None]
        lines += [
            f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={port} CPUs={CPUS}"
            for node, port in zip(NODES, ports)
        ]
        lines += ["PartitionName=main Nodes=ALL Default=YES", "PartitionName=green Nodes=ALL"]
        (self.folder / "slurm.conf").write_text("\n".join(lines) + "\n")
        (self.folder / "task-prolog").write_text(TASK_PROLOG)
        (self.folder / "task-prolog").chmod(0o755)
        self.plug()  # slurmd looks only at its start for plugins that have a prolog

    def ask(self, *command):
        words = [str(word) for word in command]
        done = subprocess.run(
            words, env=self.env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        return done.stdout.strip()

    def spawn(self, *command, **variables):
        env = self.env | variables
        with (self.folder / "log").open("a") as log:
            self.daemons.append(subprocess.Popen(command, env=env, stdout=log, stderr=log))

    def energy_counters(self, node):
        """Variables with which slurmd's energy plugin reads the files in the node's folder."""
        if "AcctGatherEnergyType" not in self.settings:
            return {}
        (self.folder / node / "energy").write_text(f"{1:012} J\n")
        (self.folder / node / "power").write_text("100 W\n")
        source = Path(__file__).parents[1] / "programs/stand_ins/cray_counters.c"
        library = self.folder / node / "counters.so"
        self.ask(need("cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library)
        return {"LD_PRELOAD": str(library), "COUNTERS": str(self.folder / node)}

    def restart_now(self, job):
        """A job that was requeued is otherwise held back for two minutes. Until its node has been
        left alone for two seconds, slurmd may still know the job, and run no prolog for it."""
        quiet_from = int(time.time())
        wait_until(lambda: time.time() >= quiet_from + 3)
        self.ask("scontrol", "update", f"jobid={job}", "starttime=now")

    def wait_for(self, condition):
        wait_until(lambda: any(d.poll() is not None for d in self.daemons) or condition())
        if any(daemon.poll() is not None for daemon in self.daemons):
            lacks(f"Slurm does not start here: {(self.folder / 'log').read_text()[-500:]}")

    def is_idle(self):
        return self.ask("sinfo", "-h", "-p", "main", "-o", "%D %T") == "2 idle"

    def start(self):
        self.configure()
        munge = {name: self.folder / f"munge.{name}" for name in ("key", "pid", "seed", "socket")}
        self.ask("mungekey", f"--keyfile={munge['key']}")
        files = [f"--{name}-file={munge[name]}" for name in ("key", "pid", "seed")]
        self.spawn("munged", "--foreground", "--force", f"--socket={munge['socket']}", *files)
        self.wait_for(munge["socket"].exists)
        self.spawn("slurmctld", "-D")
        self.wait_for(lambda: "UP" in self.ask("scontrol", "ping"))
        for node in NODES:
            self.spawn("slurmd", "-D", "-N", node, **self.energy_counters(node))
        self.wait_for(self.is_idle)

    def clear(self):
        """Also shows that no node has been drained."""
        jobs = self.ask("squeue", "-h", "-o", "%i").split()
        if jobs:
            self.ask("scancel", *jobs)
        wait_until(self.is_idle)

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
        for daemon in self.daemons:
            daemon.wait(TIMEOUT_SECONDS)


@pytest.fixture(scope="module")
def cluster(request):
    """A module's SLURM_SETTINGS go into slurm.conf."""
    settings = getattr(request.module, "SLURM_SETTINGS", None)
    build = request.config.getoption("build").resolve()
    if os.geteuid() != 0:
        lacks("a Slurm cluster needs root")
    if not is_configured_with(build, "HAVE_SLURM"):
        lacks("built without Slurm's headers")
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder:
        started = Cluster(build, Path(folder).resolve(), settings)
        for program in PROGRAMS:
            if not shutil.which(program, path=started.env["PATH"]):
                lacks(f"{program} is not installed")
        try:
            started.start()
            yield started
        finally:
            started.stop()


class Login(Sandbox):
    """A sandbox from which jobs are submitted to the cluster."""

    def __init__(self, source, build, cluster):
        folder = Path(tempfile.mkdtemp(dir=cluster.folder))
        folder.chmod(0o777)
        super().__init__(source, build, folder)
        self.cluster = cluster
        self.env |= ENVIRONMENT | {"SLURM_CONF": cluster.env["SLURM_CONF"]}
        self.env["PATH"] = f"{cluster.parts}:{self.env['PATH']}"

    def submit(self, script, *options, **how):
        (self.folder / "job.sh").write_text(f"#!/bin/bash\n{script}\n")
        command = ["sbatch", "--parsable", "--output=out", "--open-mode=append", *options]
        return self.run(*command, "job.sh", **how).stdout.strip()

    def wait_for_jobs(self):
        wait_until(lambda: not self.cluster.ask("squeue", "-h"))

    def batch(self, script, *options, **how):
        """Runs the script to its end. Returns the job's id."""
        job = self.submit(script, *options, **how)
        self.wait_for_jobs()
        assert "JobState=FAILED" not in self.cluster.ask("scontrol", "show", "job", job), self.out
        return job

    @property
    def out(self):
        return (self.folder / "out").read_text()

    def runs(self, folder, with_allocations=False):
        """The reports of the runs in a folder, by name."""
        found = [path.parent for path in sorted((self.folder / folder).glob("*/run-id"))]
        kept = [run for run in found if with_allocations or ".allocation" not in run.name]
        return {run.name: self.report(run) for run in kept}


@pytest.fixture
def login(sandbox, cluster):
    cluster.unplug()
    yield Login(sandbox.source, sandbox.build, cluster)
    cluster.clear()
