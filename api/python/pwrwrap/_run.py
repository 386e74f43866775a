"""A run's tables as pandas frames, by way of pwrwrap-report --format sqlite."""

from __future__ import annotations

import os
import sqlite3
import subprocess
import tempfile
import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

try:
    import pandas
except ImportError as error:
    raise ImportError("pwrwrap.load needs pandas: pip install pandas") from error

from . import LoadError, _installation

COMPUTATION, NO_REGION = "(computation)", "(no region)"

_SQLITE_HEADER = b"SQLite format 3\0"
_APPLICATION_ID = 0x5057524E
_DTYPES = {"TEXT": "object", "BOOLEAN": "bool", "INTEGER": "int64", "REAL": "float64"}
# groupby drops rows whose key is missing, and so does a frame that has been through a CSV file.
_BLANK_KEYS = {"call": COMPUTATION, "region": NO_REGION, "path": NO_REGION}
_BLANK_NUMBERS = dict.fromkeys(("line", "offset", "vector_bits"), 0)
_BLANK_NUMBERS.update(dict.fromkeys(("cause_rank", "sender", "receiver", "loop", "most_bytes"), -1))


class Run:
    """Each table is an attribute, such as run.phases; tables has them all. job is one row."""

    def __init__(self, tables: dict[str, pandas.DataFrame]) -> None:
        self.tables = tables
        self.job = tables["job"].iloc[0]

    def __getattr__(self, name: str) -> pandas.DataFrame:
        tables = vars(self).get("tables", {})  # absent while pickle rebuilds the object
        if name not in tables:
            raise AttributeError(f"a run has no table {name!r}, but {', '.join(tables)}")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        job = self.job
        return f"<pwrwrap run {job['job']!r}: {job['joules']:.4g} J {job['energy_kind']}>"


def _name_the_blanks(frame: pandas.DataFrame) -> None:
    if "path" in frame and "call" in frame and "phase" not in frame:
        names = [" > ".join(filter(None, pair)) for pair in zip(frame["path"], frame["call"])]
        frame.insert(0, "phase", pandas.Series([n or COMPUTATION for n in names], dtype="object"))
    for column in _BLANK_KEYS.keys() & set(frame):
        frame[column] = frame[column].mask(frame[column] == "", _BLANK_KEYS[column])
    for column in _BLANK_NUMBERS.keys() & set(frame):
        frame[column] = frame[column].fillna(_BLANK_NUMBERS[column]).astype("int64")


def _read_table(database: sqlite3.Connection, name: str) -> pandas.DataFrame:
    declared = database.execute("SELECT name, type FROM pragma_table_info(?)", (name,)).fetchall()
    quoted = name.replace('"', '""')
    rows = database.execute(f'SELECT * FROM "{quoted}"').fetchall()
    frame = pandas.DataFrame.from_records(rows, columns=[column for column, _ in declared])
    for column, kind in declared:
        has_gaps = kind == "INTEGER" and frame[column].isna().any()
        frame[column] = frame[column].astype("float64" if has_gaps else _DTYPES[kind])
    _name_the_blanks(frame)
    return frame


def _read_file(path: Path) -> Run:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        try:
            if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise LoadError(f"{path} was not written by pwrwrap-report --format sqlite")
            names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            return Run({name: _read_table(database, name) for (name,) in names.fetchall()})
        except sqlite3.Error as error:
            raise LoadError(f"cannot read {path}: {error}") from error


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _export(folder: Path, output: Path, options: dict[str, Any]) -> None:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    program = _installation.find("bin/pwrwrap-report") or "pwrwrap-report"
    command = [
        str(program),
        *flags,
        "--format=sqlite",
        f"--output={output}",
        str(folder.absolute()),
    ]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    except FileNotFoundError as error:
        raise LoadError(
            "pwrwrap-report is not on the PATH. Load pwrwrap's module, or load a file from "
            "pwrwrap-report --format sqlite -o FILE"
        ) from error
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode != 0:
        raise LoadError(said or f"pwrwrap-report has ended with status {done.returncode}")
    if said:
        warnings.warn(said, stacklevel=4)


def load(given: str | os.PathLike[str], options: dict[str, Any]) -> Run:
    path = Path(given).expanduser()
    if _is_database(path):
        if options:
            raise LoadError(f"{path} is exported already, so {', '.join(options)} cannot apply")
        return _read_file(path)
    with tempfile.TemporaryDirectory() as scratch:
        _export(path, Path(scratch, "run.sqlite"), options)
        return _read_file(Path(scratch, "run.sqlite"))
