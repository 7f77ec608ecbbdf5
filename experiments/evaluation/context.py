"""The programs and collectors of the experiments, and the kinds of run that they request."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from .jobs import Job, Json, hash_file

# The collectors were tuned on these programs. Means are taken over them.
TUNING_PROGRAMS = ("feed", "h2", "javac", "shop")
# No collector was tuned on this program. It is excluded from the means and reported separately.
HELD_OUT_PROGRAM = "routes"
PROGRAMS = (*TUNING_PROGRAMS, HELD_OUT_PROGRAM)

# The paper's collector and its baselines.
PAPER_COLLECTORS = ("cmc", "cmc-paper", "cmc-remap", "lifeline-paper")
MAIN_COLLECTORS = ("cmc", "cmc-paper", "cmc-remap", "cmc-gen", "lifeline-paper", "lifeline")
ALL_COLLECTORS = ("ss", "cms", "cc", "cc-gen", *MAIN_COLLECTORS)
BASELINE_AND_DEFAULT = ("cmc-gen", "lifeline")

MB = 1 << 20
# The default of `lifeline run --rate`, in bytes allocated per second.
DEFAULT_RATE = 200 * MB
# Sweeps and timed runs stop after allocating this much, which takes a dozen collections or more.
PREFIX_LENGTH = "300M"


@dataclass(frozen=True)
class RunConfiguration:
    """A command, and the labels by which an experiment selects its results.

    Configurations with the same command share their runs, whatever their labels.
    """

    labels: Json
    command: tuple[str, ...]
    timed: bool  # A timed command runs alone, once per round. Any other runs once, in parallel.

    def with_labels(self, **labels: object) -> "RunConfiguration":
        return RunConfiguration(self.labels | labels, self.command, self.timed)


@dataclass(frozen=True)
class ExperimentContext:
    """The directories and traces of one invocation, and the factory of its configurations."""

    build_directory: Path
    output_directory: Path
    traces: dict[str, Path] = field(default_factory=dict)  # By program, including --trace files.
    quick: bool = False

    @property
    def lifeline(self) -> str:
        """The path of the `lifeline` executable."""
        return str(self.build_directory / "lifeline")

    @property
    def programs(self) -> list[str]:
        return list(self.traces)

    @property
    def tuning_programs(self) -> list[str]:
        return [program for program in self.traces if program in TUNING_PROGRAMS]

    @property
    def programs_except_held_out(self) -> list[str]:
        """The inputs of secondary experiments, for which the held-out program is too slow."""
        return [program for program in self.traces if program != HELD_OUT_PROGRAM]

    def make_job(self, configuration: RunConfiguration, round_index: int) -> Job:
        command = configuration.command
        summary = " ".join(Path(argument).stem if "/" in argument else argument
                           for argument in command[1:])
        name = re.sub(r"[^A-Za-z0-9.]+", "-", summary)[:80].strip("-")
        cache_key = repr(command)
        if configuration.timed and self.lifeline not in command:
            # Times are comparable only if they were measured together, so a new `lifeline`
            # executable also invalidates the peers' results.
            cache_key += hash_file(self.lifeline)
        digest = hashlib.sha256(cache_key.encode()).hexdigest()[:8]
        return Job(self.output_directory / "cells" / f"{name}-{digest}.{round_index}.json", command)

    def _make_run(self, program: str, collector: str, options: tuple[str, ...], length: str | None,
                  timed: bool) -> RunConfiguration:
        if self.quick:
            length = "100M"
        if length and "--length" not in options:
            options = ("--length", length, *options)
        source = str(self.traces.get(program, program))
        return RunConfiguration({"program": program, "collector": collector},
                                (self.lifeline, "run", source, "--collector", collector, *options,
                                 "--json", "--cycles"), timed)

    def make_counted_run(self, program: str, collector: str, *options: str) -> RunConfiguration:
        """A deterministic run of the whole input. Its counts are exact, so it runs once."""
        return self._make_run(program, collector, (*options, "--deterministic", "--histograms"),
                              None, timed=False)

    def make_sweep_run(self, program: str, collector: str, *options: str) -> RunConfiguration:
        """One point of a parameter sweep: a deterministic run of the first PREFIX_LENGTH bytes."""
        return self._make_run(program, collector, (*options, "--deterministic"), PREFIX_LENGTH,
                              timed=False)

    def make_timed_run(self, program: str, collector: str, *options: str) -> RunConfiguration:
        """A timed run of the first PREFIX_LENGTH bytes (or all of `scroll`) at the default rate."""
        return self._make_run(program, collector, options,
                              None if program == "scroll" else PREFIX_LENGTH, timed=True)

    def make_max_rate_run(self, program: str, collector: str, *options: str) -> RunConfiguration:
        """A timed run with no limit on the allocation rate."""
        return self.make_timed_run(program, collector, "--rate", "max", *options)

    def make_inspect_run(self, program: str) -> RunConfiguration:
        return RunConfiguration({"program": program},
                                (self.lifeline, "inspect", str(self.traces[program]), "--json"),
                                timed=False)


def make_heap_option(live_size_multiple: float) -> tuple[str, ...]:
    """Returns the --heap option. It is empty for the default, 2x, so that those runs are shared."""
    return () if live_size_multiple == 2 else ("--heap", f"{live_size_multiple:g}x")
