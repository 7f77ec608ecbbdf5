"""Finds the experiments, and reads and writes their CSV files.

An experiment is a module under figures/ or tables/. Its output files have the module's name, with
hyphens for underscores. The module defines:

    __doc__                       the title, then optionally a blank line and a caption
    list_configurations(context)  the commands to run
    compute_rows(samples)         the rows of the CSV file, from the results of those commands

It may also define:

    ONLY_BY_NAME                  excludes it unless the command line names it
    draw_figure(rows)             the figure that is saved as an SVG file
    format_table(rows)            the table in README.md, if it differs from the CSV file
    check_claims(rows)            its verdicts on the paper's claims

The last three receive only the rows of the CSV file, so --redraw needs no other input.
"""

import csv
import importlib
import io
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from . import figures, tables
from .jobs import ExperimentError, write_atomically
from .samples import Row


@dataclass(frozen=True)
class Claim:
    """A claim of the paper, and whether our measurement reproduces it."""

    statement: str
    published: str
    measured: str
    reproduced: bool
    criterion: str  # The condition under which the claim counts as reproduced.


def load_experiments() -> dict[str, ModuleType]:
    return {info.name.replace("_", "-"): importlib.import_module(f"{package.__name__}.{info.name}")
            for package in (tables, figures) for info in pkgutil.iter_modules(package.__path__)}


def select_experiments(names: list[str]) -> dict[str, ModuleType]:
    """Returns the experiments in `names`, or all if it is empty. "fig13" selects "fig13-..."."""
    available = load_experiments()
    selected: dict[str, ModuleType] = {}
    for name in names:
        matches = {key: module for key, module in available.items()
                   if key == name or (name.startswith("fig") and key.startswith(name + "-"))}
        if not matches:
            raise ExperimentError(
                f"unknown experiment '{name}'; choose from {', '.join(available)}")
        selected |= matches
    return selected or available


def write_csv(path: Path, rows: list[Row]) -> None:
    """Writes `rows` to `path`, with floats rounded to five significant digits."""
    def round_value(value: object) -> object:
        return float(f"{value:.5g}") if isinstance(value, float) else value

    text = io.StringIO()
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: round_value(value) for key, value in row.items()} for row in rows)
    write_atomically(path, text.getvalue())


def read_csv(path: Path, parse_numbers: bool = True) -> list[Row]:
    """Reads the rows of `path`, omitting empty fields. The "program" column is always text."""
    def parse_field(key: str, text: str) -> object:
        try:
            return float(text) if parse_numbers and key != "program" else text
        except ValueError:
            return text

    with path.open(newline="", encoding="utf-8-sig") as file:
        return [{key: parse_field(key, text) for key, text in row.items() if text}
                for row in csv.DictReader(file)]
