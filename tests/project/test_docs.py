"""The manual's commands work as they are printed. manual.py says which are run."""

import re
import shlex
import sys
import threading

import pytest
from support.cluster import cluster, login  # noqa: F401
from support.harness import need
from support.installation import installed, output_of  # noqa: F401
from support.machines import Machine
from support.manual import EXCUSES, MAN_PAGES, MARKDOWN, SOURCE, blocks_of, plain

# ruff: noqa: F811

PAGES = MARKDOWN + MAN_PAGES
SLURM = re.compile(r"^[^#\n]*\b(srun|sbatch|salloc)\b", re.MULTILINE)
# Tests may run as root, so a block that lacks its label must not get to change this machine.
OUTSIDE = re.compile(
    r"(?<![\w$./}-])/(etc|sys|opt|usr|var|run|srv|proc/sys|dev/cpu)/"
    r"|\b(sudo|apt|apt-get|systemctl|sysctl|modprobe|setcap|udevadm|groupadd|curl|wget|ssh)\b"
)
OPTIONAL_TOOLS = re.compile(r"^(h5dump|sqlite3|cmake)\b", re.MULTILINE)
OPTIONAL_MODULES = {
    "import pandas": "pandas",
    "pwrwrap.load": "pandas",
    "pwrwrap.plot": "matplotlib",
}
WAIT_FOR_JOBS = 'while [ -n "$(squeue -h)" ]; do sleep 0.1; done\n'


def name_of(page):
    return str(page.relative_to(SOURCE)).removeprefix("docs/")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=name_of)


def scripts_of(page):
    scripts = [block.script for block in blocks_of(page) if block.script]
    return [re.sub(r"\b(mpirun +-np? *)\d+", r"\g<1>2", script) for script in scripts]


def makes_its_own_run(script):
    first = re.search(r"(-o |--output[ =]|--pwrwrap=|PWRWRAP_OUTPUT=)?(?<![\w/.-])run\b", script)
    return not first or first[1]


def skip_if_tools_lack(commands):
    for tool in OPTIONAL_TOOLS.findall(commands):
        need(tool)
    for words, module in OPTIONAL_MODULES.items():
        if words in commands:
            pytest.importorskip(module)


def choose_programs(sandbox):
    """Open MPI and the tests' own Python, whatever else this machine has."""
    folder = sandbox.folder / ".bin"
    folder.mkdir()
    chosen = {name: need(f"{name}.openmpi") for name in ("mpirun", "mpicc", "mpicxx", "mpif90")}
    for name, path in (chosen | {"python3": sys.executable}).items():
        (folder / name).write_text(f'#!/bin/sh\nexec {path} "$@"\n')
        (folder / name).chmod(0o755)
    sandbox.env["PATH"] = f"{folder}:{sandbox.env['PATH']}"
    sandbox.env["SLURM_MPI_TYPE"] = "pmix"


@pytest.fixture
def reader(page, request, sandbox, installed):
    """A reader's shell, on a made-up node whose meters run."""
    if SLURM.search("".join(scripts_of(page))):
        sandbox = request.getfixturevalue("login")
        sandbox.cluster.plug()
    installed.offer_to(sandbox)
    choose_programs(sandbox)
    sandbox.compile("app.c")
    (sandbox.folder / "input").write_text("1\n")

    machine, done = Machine(sandbox), threading.Event()
    machine.add_gpu().draw(60)
    counter = sandbox.zone("intel-rapl:0", "package-0").relative_to(sandbox.root)

    def draw_50_watts():
        while not done.wait(0.01):
            machine.add(counter, 500_000)

    thread = threading.Thread(target=draw_50_watts)
    thread.start()
    yield sandbox
    done.set()
    thread.join()


@each([page for page in PAGES if scripts_of(page)])
def test_the_examples_run(page, reader):
    scripts = scripts_of(page)
    script = (WAIT_FOR_JOBS if hasattr(reader, "cluster") else "").join([*scripts, ""])
    commands = re.sub(r"(^| )#.*", "", script, flags=re.MULTILINE)
    assert not OUTSIDE.search(commands), "label the block root or site"
    skip_if_tools_lack(commands)
    if not makes_its_own_run(commands):
        reader.wrap("./app")
    done = reader.run("bash", "-ex", "-o", "pipefail", "-c", script, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    if hasattr(reader, "cluster"):
        assert "JobState=FAILED" not in reader.run("scontrol", "show", "job").stdout


def own_options(text, commands):
    """(command, flag) for the flags that follow one of our commands, up to its first operand."""
    for line in text.replace("\\\n", " ").splitlines():
        command, may_be_value = None, False
        for word in shlex.split(line, comments=True) if "pwrwrap" in line else []:
            if word.rsplit("/")[-1] in commands:
                command, may_be_value = word.rsplit("/")[-1], False
            elif command and re.match(r"--?\w", word):
                yield command, word.split("=")[0]
                may_be_value = "=" not in word
            elif may_be_value and not re.match(r"[|&;]|\./", word):
                may_be_value = False
            else:
                command = None


@each([page for page in PAGES if any(block.label in EXCUSES for block in blocks_of(page))])
def test_the_examples_that_cannot_run_here_are_well_formed(page, installed):
    for block in blocks_of(page):
        if block.language == "sh" and block.label in EXCUSES:
            output_of("bash", "-n", "-c", block.text)
            for command, flag in own_options(block.text, installed.commands):
                assert flag in installed.flags(command), f"{command} has no {flag}"


def test_no_shell_block_goes_unnoticed():
    for page in PAGES:
        for block in blocks_of(page):
            assert block.language not in ("bash", "shell", "console"), f"{page}: write sh"
            if block.language == "sh" and block.label:
                assert block.label in EXCUSES or "." in block.label, f"{page}: {block.label}"


def flags_in(roff):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", plain(roff))) - {"-h"}


def test_every_command_has_a_page_with_the_flags_of_its_help(installed):
    faults = []
    for command in installed.commands:
        text = (installed.share / f"man/man1/{command}.1").read_text()
        if link := re.fullmatch(r"\.so (\S+)\n", text):
            text = (installed.share / "man" / link[1]).read_text()
        assert re.search(r"^\.SH EXAMPLES?$", text, re.MULTILINE), command
        known = installed.flags(command) - {"-h"}
        described = flags_in(" ".join(re.findall(r"^\.T[PQ]\n(.*)", text, re.MULTILINE)))
        faults += [f"{command}(1) lacks {flag}" for flag in known - flags_in(text)]
        faults += [f"{command} --help lacks {flag}" for flag in described - known]
    assert not faults, ", ".join(faults)


def test_the_wrappers_page_names_the_variable_of_each_flag(installed):
    text = (installed.share / "man/man1/pwrwrap.1").read_text()
    for flag in installed.flags("pwrwrap") - {"--help", "--version"}:
        assert len(flag) == 2 or f"PWRWRAP_{flag[2:].upper().replace('-', '_')} " in text, flag


def test_every_function_has_a_page_by_its_name(installed):
    header = (installed.prefix / "include/pwrwrap.h").read_text()
    for name in re.findall(r"\b(pwrwrap_\w+)\(", header):
        assert name in (installed.share / f"man/man3/{name}.3").read_text()


@each(MAN_PAGES)
def test_a_man_page_is_installed_and_renders_without_warnings(page, sandbox, installed):
    sandbox.env |= {"MANPATH": str(installed.share / "man"), "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}
    done = sandbox.run(need("man"), "--warnings", page.suffix[1:], page.stem)
    assert done.stderr == "" and "NAME" in done.stdout
    cited = re.findall(r"^\.BR (\S*pwrwrap\S*) \((\d)\)", plain(page.read_text()), re.MULTILINE)
    assert {f"{name}.{section}" for name, section in cited} <= {page.name for page in MAN_PAGES}


def anchors_of(page):
    prose = re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    """(file, anchor) for each link that stays within the project."""
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_somewhere():
    broken = [
        f"{name_of(page)}: {target}#{anchor}"
        for page in MARKDOWN
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_leads_to_the_manual_and_that_to_every_page():
    readme, contents, *pages = MARKDOWN
    assert contents in {target for target, _ in links_of(readme)}
    assert set(pages) - {target for target, _ in links_of(contents)} == set()


def folders_of_the_build():
    makefile = (SOURCE / "Makefile.am").read_text()
    return re.findall(r"^include (\S+/)Makefile\.mk$", makefile, re.MULTILINE)


def top_folders():
    return {folder.split("/")[0] for folder in folders_of_the_build()}


def source_paths_in(text):
    """What starts with one of the project's folders, or is quoted and has a source's suffix."""
    tops = "|".join(top_folders() | {"docs", "scripts"})
    paths = re.findall(rf"(?<![\w/.$-])(?:build/)?((?:{tops})/[\w./-]*)", text)
    paths += re.findall(r"`(\w[\w.-]*/[\w./-]+\.(?:c|h|def|py|js|mk))`", text)
    return {path.rstrip(".") for path in paths}


def is_in_the_source(path):
    """A program that the build makes counts if its source is there."""
    return (SOURCE / path).exists() or (SOURCE / f"{path.replace('-', '_')}.c").exists()


def test_the_source_paths_in_the_manual_exist():
    named = [(page, path) for page in PAGES for path in source_paths_in(plain(page.read_text()))]
    assert (SOURCE / "docs/internals.md", "format/live/mpi_calls.def") in named
    missing = [f"{name_of(page)}: {path}" for page, path in named if not is_in_the_source(path)]
    assert not missing, "\n".join(sorted(missing))


def test_the_pages_that_the_source_names_exist():
    missing = [
        f"{file.relative_to(SOURCE)}: {page}"
        for top in top_folders()
        for file in (SOURCE / top).rglob("*.[ch]")
        for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text())
        if not (SOURCE / page).exists()
    ]
    assert not missing, "\n".join(sorted(missing))


def test_internals_lists_the_folders_in_the_order_of_the_build():
    text = (SOURCE / "docs/internals.md").read_text()
    assert re.findall(r"^\| `(\S+/)` \|", text, re.MULTILINE) == folders_of_the_build()
