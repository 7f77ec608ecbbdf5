"""The command line of experiments/run."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from . import matrix
from .context import ALL_COLLECTORS, PROGRAMS, TUNING_PROGRAMS, ExperimentContext, RunConfiguration
from .jobs import ROOT, ExperimentError


def parse_positive_integer(text: str) -> int:
    if not text.strip().isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive integer")
    return int(text)


def make_name_list_parser(valid_names: tuple[str, ...]) -> Callable[[str], list[str]]:
    """Returns an argparse type for a list of `valid_names`, separated by commas or spaces."""
    def parse_names(text: str) -> list[str]:
        names = text.replace(",", " ").split()
        for name in set(names) - set(valid_names):
            raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(valid_names)}")
        return names
    return parse_names


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="experiments/run", description="Records the programs, runs the experiments and draws "
        "the figures. Run it again to resume after an interruption.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="experiments, such as fig13 or peers [all]")
    add("--quick", action="store_true",
        help="use short inputs and one round; for a smoke test, not for results to quote")
    add("--out", type=Path, metavar="DIR",
        help="output directory [results/; build/quick-results/ with --quick]")
    add("--redraw", action="store_true", help="run nothing, and draw from the CSV files")
    add("--partial", action="store_true", help="run nothing, and draw from the jobs that have run")
    add("--list-jobs", action="store_true", help="print the jobs that have not run, one per line")
    add("--only", choices=("counted", "timed"), help="run, or list, only the jobs of this kind")
    add("--collectors", type=make_name_list_parser(ALL_COLLECTORS), metavar="A,B",
        help="run only these collectors' jobs")
    add("--repeats", type=parse_positive_integer, metavar="N", help="rounds of the timed jobs [5]")
    add("--jobs", type=parse_positive_integer, metavar="N", default=len(os.sched_getaffinity(0)),
        help="counted jobs to run in parallel [one per core]; timed jobs always run alone")
    add("--trace", type=Path, action="append", default=[], metavar="FILE",
        help="add a trace of your own")
    add("--programs", type=make_name_list_parser(PROGRAMS), metavar="A,B",
        help=f"programs to replay [{','.join(PROGRAMS)}; all but the last with --quick]")
    add("--traces", type=Path, metavar="DIR", help="directory of the recordings [build/traces/]")
    add("--build", type=Path, metavar="DIR", help="use the executables in DIR without rebuilding")
    return parser


def make_context(options: argparse.Namespace) -> ExperimentContext:
    build_directory = (options.build or ROOT / "build").resolve()
    trace_directory = options.traces or build_directory / (
        "quick-traces" if options.quick else "traces")
    default_programs = TUNING_PROGRAMS if options.quick else PROGRAMS
    traces = {name: trace_directory.resolve() / f"{name}.trace"
              for name in (default_programs if options.programs is None else options.programs)}
    for path in options.trace:
        if not path.is_file():
            raise ExperimentError(
                f"--trace: {path} is not a file; make a trace with `lifeline record`")
        # The prefix prevents a collision with a built-in input's name, and stops a spreadsheet
        # from evaluating the name as a formula.
        name = "own-" + re.sub(r"[^\w.-]+", "-", path.stem)
        if traces.setdefault(name, path.resolve()) != path.resolve():
            raise ExperimentError(
                f"--trace: {path} and {traces[name]} would both be named {name}; rename one")
    output_directory = options.out or (
        build_directory / "quick-results" if options.quick else ROOT / "results")
    return ExperimentContext(build_directory, output_directory.resolve(), traces, options.quick)


def run_command(*command: str | Path, **environment: str) -> None:
    """Runs `command` with its output sent to stderr, so that stdout holds only the job list."""
    if subprocess.run(command, stdout=sys.stderr, env=os.environ | environment).returncode != 0:
        raise ExperimentError(f"{' '.join(map(str, command))} failed; see its message above")


def record_missing_traces(context: ExperimentContext,
                          configurations: list[RunConfiguration]) -> None:
    """Records each trace that a command names and that is absent. Its stem names the program."""
    trace_paths = (Path(argument) for configuration in configurations
                   for argument in configuration.command if argument.endswith(".trace"))
    for path in dict.fromkeys(trace_paths):
        if not path.exists():
            print(f"Recording {path}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            run_command(ROOT / "experiments/programs/record", path.stem, path,
                        LIFELINE=context.lifeline, LENGTH="100M" if context.quick else "")


def run_experiments(context: ExperimentContext, experiments: dict[str, ModuleType],
                    options: argparse.Namespace) -> list[str]:
    """Runs or lists the pending jobs of `experiments`. Returns a message for each failed job."""
    if not options.build:
        run_command("make", "--no-print-directory", "-C", ROOT, "experiment-programs")
    configurations = [configuration for module in experiments.values()
                      for configuration in module.list_configurations(context)]
    if options.collectors:
        configurations = [configuration for configuration in configurations
                          if configuration.labels.get("collector") in options.collectors]
    record_missing_traces(context, configurations)
    round_count = options.repeats or (1 if context.quick else 5)
    errors = []
    for kind in [options.only] if options.only else ["counted", "timed"]:
        jobs = matrix.list_pending_jobs(context, configurations, kind == "timed", round_count)
        if options.list_jobs:
            sys.stdout.writelines(job.format_shell_command() + "\n" for job in jobs)
        else:
            errors += matrix.run_jobs(kind, jobs, 1 if kind == "timed" else options.jobs)
    matrix.verify_checksums(context, configurations)
    return errors


def execute_command_line(parser: argparse.ArgumentParser) -> None:
    options = parser.parse_intermixed_args()
    run_command(ROOT / "scripts/install-packages", "figures")
    # These modules import matplotlib, which the previous line may have just installed.
    from . import experiment, report
    try:
        experiments, context = experiment.select_experiments(options.names), make_context(options)
    except ExperimentError as error:
        parser.error(str(error))
    if options.redraw:
        return report.render_report(context.output_directory, experiments)
    if options.partial:
        return report.publish_results(context, experiments, partial=True)
    if not options.names:
        experiments = {name: module for name, module in experiments.items()
                       if not hasattr(module, "ONLY_BY_NAME")
                       and module.list_configurations(context)}
    errors = run_experiments(context, experiments, options)
    if not options.list_jobs and not options.only:
        report.publish_results(context, experiments, partial=False)
    if errors:
        raise ExperimentError("\n".join(["these jobs failed; run again to retry them", *errors]))


def main() -> int:
    try:
        execute_command_line(make_parser())
    except (ExperimentError, OSError) as error:
        print(f"experiments/run: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command to resume.", file=sys.stderr)
        return 130
    return 0
