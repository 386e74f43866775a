"""--gpu-kernels, through stand-ins for the CUDA driver and CUPTI."""

import re
import signal
from collections import Counter

import pytest
from pytest import approx
from support.cuda import PROGRAMS, SOURCE, Cuda, headers
from support.harness import need, phases_of, wait_for_save, wait_until, warnings_with


@pytest.fixture
def cuda(sandbox):
    return Cuda(sandbox)


def launches(report, rank=0):
    """By region and kernel."""
    return {(*k["path"], k["name"]): k["launches"] for k in report["ranks"][rank]["kernels"]}


def by_name(report, key):
    return {kernel["name"]: kernel[key] for kernel in report["kernels"]}


def rows(sandbox, rank=0):
    """The launches in a rank's file, by kernel, call and GPU."""
    h5py = pytest.importorskip("h5py")
    found = Counter()
    with h5py.File(sandbox.folder / f"run/rank-{rank}.h5") as file:
        names, phases = file["rank/kernel_names"][:], file["rank/phases"][:]
        for row in file["rank/kernels"][:]:
            name, call = names[row["name"]]["name"], phases[row["phase"]]["call"]
            found[name.decode(), call.decode(), row["gpu"]] += row["launches"]
    return found


def the_warning(report):
    (warning,) = warnings_with(report, "GPU kernels")
    return warning


def test_what_is_declared_of_cupti_and_nvtx_agrees_with_nvidias_headers(sandbox):
    include = headers(sandbox.build)
    text = "".join(path.read_text() for path in include.glob("cupti_activity*.h"))
    kinds = {"Kernel": "KERNEL", "Memcpy": "COPY", "Memset": "MEMSET", "MemcpyPtoP": "PEER_COPY"}
    oldest = {"Kernel": 5, "Memcpy": 3, "Memset": 2, "MemcpyPtoP": 2}  # those of CUDA 11.0
    found = re.findall(rf"\}} CUpti_Activity({'|'.join(kinds)})(\d+);", text)
    lines = [f"{kinds[k]}(CUpti_Activity{k}{v});\n" for k, v in found if int(v) >= oldest[k]]
    assert len(lines) >= 14
    (sandbox.folder / "records.def").write_text("".join(lines))
    sandbox.run(
        need("cc"), "-fsyntax-only", f"-I{include}", f"-I{SOURCE}", "-I.", PROGRAMS / "abi.c"
    )


def test_kernels_of_known_watts_get_their_joules(cuda):
    """All are far shorter than the meter's step, and run long after their range has ended."""
    watts = {"hot": 400, "warm": 250, "cool": 120}
    steps = " ".join(f"push=in-{name} kernel={name},-15,{w} pop" for name, w in watts.items())
    report = cuda.trace(f"init repeat=120 {steps} sync end sleep=250")
    assert {kernel["name"] for kernel in report["kernels"]} == set(watts)
    for kernel in report["kernels"]:
        true_joules = watts[kernel["name"]] * kernel["seconds"]
        assert kernel["launches"] == 120
        assert kernel["joules"] == approx(true_joules, rel=0.04)
        phase = phases_of(report["ranks"][0])[f"in-{kernel['name']}", None]
        assert phase["joules_by_kind"]["gpu"] == approx(true_joules, rel=0.06)
    assert not warnings_with(report, "GPU kernels")


def test_ranks_that_share_a_gpu_get_their_own_kernels(cuda):
    cuda.use_mpi()
    turns = [f"rank={r} kernel=k{r},-30,{w} sync end barrier" for r, w in enumerate((400, 150))]
    report = cuda.trace(f"init repeat=60 {' '.join(turns)} end sleep=250", mpi="openmpi")
    for rank, watts in zip(report["ranks"], (400, 150), strict=True):
        (kernel,) = rank["kernels"]
        assert (kernel["name"], kernel["launches"]) == (f"k{rank['rank']}", 60)
        assert kernel["joules"] == approx(watts * kernel["seconds"], rel=0.05)


def test_copies_streams_and_graphs_are_all_traced(cuda):
    report = cuda.trace(
        "init push=a kernel=_Z4axpyPf,30,0,0,0 kernel=_Z4axpyPf,20,0,0,1 pop push=b graph=node,1,7"
        " pop push=c copy=1,2 copy=3,2 copy=2,3 copy=8,5 copy=9,1 peer=6 memset=7 pop sync"
    )
    seconds = by_name(report, "seconds")
    (axpy,) = (name for name in seconds if name.startswith("axpy"))
    copies = {"copy host to device": 4, "copy device to host": 3, "copy within device": 5}
    copies |= {"copy between devices": 6, "memset": 7}
    assert seconds == approx({k: ms / 1000 for k, ms in (copies | {axpy: 50, "node": 7}).items()})
    expected = {("c", name): 1 for name in copies} | {("c", "copy host to device"): 2}
    assert launches(report) == expected | {("a", axpy): 2, ("b", "node"): 7}
    assert Counter(by_name(report, "kind").values()) == {"kernel": 2, "copy": 4, "memset": 1}


@pytest.mark.parametrize("variables", [{}, {"CUDA_NO_UUID": "1"}])
def test_cudas_order_of_devices_is_mapped_to_the_nodes(sandbox, variables):
    cuda = Cuda(sandbox, gpus=3)
    sandbox.env |= {"CUDA_DEVICES": "20"} | variables
    cuda.trace("init kernel=first,1,0,0 kernel=second,1,0,1 sync")
    assert rows(sandbox) == {("first", "", 2): 1, ("second", "", 0): 1}


def test_a_worker_thread_launches_in_the_region_that_waits_for_it(cuda):
    report = cuda.trace(
        "init push=backward thread kernel=a,1 push=library kernel=b,1 pop sync end"
        " thread push=own kernel=c,1 pop end pop thread kernel=d,1 end sync"
    )
    assert launches(report) == dict.fromkeys(
        [("backward", "a"), ("backward", "library", "b"), ("own", "c"), ("d",)], 1
    )
    (wait,) = phases_of(report["ranks"][0])["backward", None]["parts"]
    assert wait["calls"] == 1


def test_waiting_is_a_part_of_its_phase(cuda):
    report = cuda.trace(
        "init push=step repeat=3 kernel=k,100 sync end streamsync driversync copy=2,1 pop"
    )
    phases = [phase for phase in report["phases"] if phase["path"] == ["step"]]
    assert [(phase["call"], phase["calls"]) for phase in phases] == [(None, 1)]
    text = cuda.sandbox.run("pwrwrap-report", "--all", "run").stdout
    assert re.search(r"^step > cudaDeviceSynchronize +3 ", text, re.M)
    parts = {part["name"]: part for part in phases[0]["parts"]}
    assert {name: part["calls"] for name, part in parts.items()} == {
        "cudaDeviceSynchronize": 3,
        "cudaStreamSynchronize": 1,
        "cuEventSynchronize": 1,
        "cudaMemcpy": 1,
    }
    assert parts["cudaDeviceSynchronize"]["seconds"] > phases[0]["seconds"] / 2


def test_what_mpi_launches_and_waits_for_is_a_part_of_its_call(sandbox, cuda):
    cuda.use_mpi()
    report = cuda.trace("init reduce", mpi="openmpi")
    assert set(rows(sandbox, 0) + rows(sandbox, 1)) == {("reduce", "MPI_Allreduce", 0)}
    assert "gpu-wait" not in {part["kind"] for phase in report["phases"] for part in phase["parts"]}


def test_kernels_follow_pauses(cuda):
    report = cuda.trace("init push=a pause kernel=k,1 resume kernel=k,1 pop sync")
    assert launches(report) == {("(paused)", "k"): 1, ("a", "k"): 1}
    cuda.sandbox.run("rm", "-r", "run")
    report = cuda.trace("init push=a kernel=k,1 pop sync", "--delay", "1000")
    assert launches(report) == {("(paused)", "k"): 1}


@pytest.mark.parametrize(
    "folder,name,variable",
    [
        ("kit/extras/CUPTI/lib64", "libcupti.so.11.4", "CUDA_HOME=kit"),
        ("kit/lib64", "libcupti.so.13", "CUDA_PATH=kit"),
        ("env/lib", "libcupti.so.12", "CONDA_PREFIX=env"),
        ("lib", "libcupti.so.12", "LD_LIBRARY_PATH=lib"),
        (
            "env/lib/python3.12/site-packages/nvidia/cuda_cupti/lib",
            "libcupti.so.12",
            "VIRTUAL_ENV=env",
        ),
        (
            "site/nvidia/cuda_cupti/lib",
            "libcupti.so.12",
            "LD_PRELOAD=site/torch/lib/libtorch_cuda.so",
        ),
        (
            "site/nvidia/cu13/lib",
            "libcupti.so.13",
            "LD_PRELOAD=site/nvidia/cu13/lib/libcudart.so.13",
        ),
        ("odd", "libcupti.so", "PWRWRAP_CUPTI=odd"),
        ("odd", "mine.so", "PWRWRAP_CUPTI=odd/mine.so"),
    ],
)
def test_cupti_is_found_where_it_is_installed(sandbox, cuda, folder, name, variable):
    cuda.cupti.unlink()
    cuda.put_cupti(sandbox.folder / folder, name)
    variable, path = variable.split("=")
    if variable == "LD_PRELOAD":
        (sandbox.folder / path).parent.mkdir(parents=True, exist_ok=True)
        sandbox.run(need("cc"), "-shared", "-x", "c", "/dev/null", "-o", path)
    sandbox.env[variable] = str(sandbox.folder / path)
    assert launches(cuda.trace("init kernel=k,1 sync")) == {("k",): 1}


@pytest.mark.parametrize(
    "variable,cause",
    [
        (None, "libcupti.so was not found"),
        ("PWRWRAP_CUPTI=/nowhere", "no libcupti.so where PWRWRAP_CUPTI points"),
        ("CUPTI_FAULT=held", "another profiler or a debugger holds CUPTI"),
        ("CUPTI_FAULT=refuses", "refused with CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED"),
        ("CUPTI_FAULT=hangs", "did not deliver the last of them in time"),
        ("CUDA_INJECTION64_PATH=/opt/tool.so", "CUDA_INJECTION64_PATH names another tool"),
    ],
)
def test_without_cupti_ranges_work_and_one_warning_says_why(sandbox, cuda, variable, cause):
    if variable:
        sandbox.env.update([variable.split("=")])
    else:
        cuda.cupti.unlink()
    report = cuda.trace("init push=a kernel=k,1 sync pop print=done", mpi="openmpi")
    assert cuda.done.stdout == "done\n" * 2 and report["job"]["complete"]
    assert report["kernels"] == [] and phases_of(report["ranks"][1])["a", None]["calls"] == 1
    assert "there are no GPU kernels" in the_warning(report) and cause in the_warning(report)


def test_the_library_path_comes_before_a_toolkits_variable(sandbox, cuda):
    sandbox.env["CUDA_HOME"] = str(headers(sandbox.build).parent)
    sandbox.env["LD_LIBRARY_PATH"] = f"/nowhere::{cuda.cupti.parent}"
    assert launches(cuda.trace("init kernel=k,1 sync")) == {("k",): 1}


def test_the_real_cupti_has_every_function_and_is_kept_from_an_older_driver(sandbox, cuda):
    sandbox.env["PWRWRAP_CUPTI"] = str(headers(sandbox.build).with_name("lib"))
    sandbox.env["CUDA_OLD_DRIVER"] = "1"
    assert "is newer than the driver" in the_warning(cuda.trace("init kernel=k,1 sync"))


def test_a_program_without_cuda_gets_a_warning(cuda):
    assert "no process started CUDA" in the_warning(cuda.trace("print=done"))


@pytest.mark.parametrize(
    "script,ours,theirs,cause",
    [
        ("profiler init", 0, 5, "was tracing them first"),
        ("init repeat=3 kernel=k,1 end sync profiler", 3, 5, "took CUPTI over"),
        ("init stealth", 0, 5, "CUPTI stopped reporting them"),
    ],
)
def test_the_programs_own_profiler_stays_whole(sandbox, cuda, script, ours, theirs, cause):
    sandbox.env["LD_LIBRARY_PATH"] = str(cuda.cupti.parent)
    report = cuda.trace(f"{script} push=a repeat=5 kernel=k,1 end sync pop")
    assert cuda.done.stdout == f"profiled {theirs}\n"
    assert sum(launches(report).values()) == ours
    assert ("a", None) in phases_of(report["ranks"][0]) and cause in the_warning(report)


def test_nothing_is_traced_unless_it_is_asked_for(sandbox, cuda):
    report = sandbox.profile(*cuda.command("init kernel=k,1 sync"), mpi=None)
    assert report["kernels"] == [] and not warnings_with(report, "GPU kernels")


@pytest.mark.parametrize("is_wrapped", [True, False])
def test_the_variable_asks_for_kernels_too(sandbox, cuda, is_wrapped):
    variables = {"PWRWRAP_GPU_KERNELS": "1", "PWRWRAP_OUTPUT": "run"}
    variables |= {} if is_wrapped else {"LD_PRELOAD": str(sandbox.preload)}
    command = ["pwrwrap"] * is_wrapped + cuda.command("init kernel=k,1 sync")
    sandbox.run(*command, env=sandbox.env | variables)
    assert launches(sandbox.report()) == {("k",): 1}


def test_forked_children_neither_repeat_nor_lose_kernels(cuda):
    report = cuda.trace(
        "fork init push=early kernel=k,1 sync pop end"
        " init kernel=k,1 fork push=late pop end kernel=k,1 sync"
    )
    assert launches(report) == {("early", "k"): 1, ("k",): 2}
    assert not warnings_with(report, "GPU kernels")


def test_an_exit_does_not_wait_for_the_gpu(cuda):
    report = cuda.trace("init kernel=short,1 sync kernel=endless,1000000")
    assert launches(report) == {("short",): 1}
    assert "1 of 2 GPU kernels and copies are missing" in the_warning(report)


@pytest.mark.parametrize("ending,status", [("abort", -signal.SIGABRT), ("quit", 0)])
def test_a_sudden_end_keeps_its_status_and_the_kernels_so_far(sandbox, cuda, ending, status):
    script = f"init push=a kernel=_Z6markerv,1 sync await=go {ending}"
    process = sandbox.start("pwrwrap", "-o", "run", "--gpu-kernels", *cuda.command(script))
    wait_for_save(sandbox)
    (sandbox.folder / "go").touch()
    assert sandbox.finish(process, check=False).returncode == status
    wait_until(lambda: not list(sandbox.folder.glob("run/*.spool")))
    assert list(launches(sandbox.report()).values()) == [1]


def test_memory_stays_flat_at_100000_launches_a_second(cuda):
    second = "repeat=100 push=a repeat=1000 kernel=k,0.01 end pop sync end"
    report = cuda.trace(f"init repeat=2 {second} end memory repeat=4 {second} end memory")
    early_kb, late_kb = map(int, re.findall(r"\d+", cuda.done.stdout))
    assert launches(report) == {("a", "k"): 600000}
    assert late_kb - early_kb < 4000  # the records of the last 400,000 take 86,000 kB


def test_kernels_beyond_the_tables_room_are_pooled(sandbox, cuda):
    cuda.trace("init repeat=20000 kernel=k#,0.001 end sync")
    found = rows(sandbox)
    assert len(found) == 16384 + 1 and found["(other kernels)", "", 0] == 20000 - 16384
