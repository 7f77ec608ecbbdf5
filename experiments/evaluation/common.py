"""Configurations, measures and rows that several experiments share."""

import itertools
import math
import statistics
from collections.abc import Iterable

from .context import (MAIN_COLLECTORS, MB, TUNING_PROGRAMS, ExperimentContext, RunConfiguration,
                      make_heap_option)
from .jobs import Json
from .samples import (Measure, Row, Sample, Samples, compute_cumulative_percent, compute_ratio,
                      geometric_mean, list_distinct, select_rows, sum_histograms)

# Heap limits, as multiples of the peak live size.
HEAP_MULTIPLES = (1.25, 1.5, 2, 4)
# The "program" of a row that averages over the tuning programs.
MEAN_LABEL = "geometric mean"
# The resolution of the read latency histogram. It must equal Frame::kBinsPerDoubling in tools/.
READ_BINS_PER_DOUBLING = 4


def list_heap_sweep_runs(context: ExperimentContext,
                         collectors: Iterable[str]) -> list[RunConfiguration]:
    return [context.make_sweep_run(program, collector, *make_heap_option(heap))
            .with_labels(heap=heap) for collector in collectors
            for program in context.tuning_programs for heap in HEAP_MULTIPLES]


def list_scroll_runs(context: ExperimentContext) -> list[RunConfiguration]:
    return [context.make_timed_run("scroll", collector) for collector in MAIN_COLLECTORS]


def list_inspect_runs(context: ExperimentContext) -> list[RunConfiguration]:
    return [context.make_inspect_run(program) for program in context.programs_except_held_out]


def list_counted_runs(context: ExperimentContext, programs: Iterable[str],
                      collectors: Iterable[str]) -> list[RunConfiguration]:
    return [context.make_counted_run(program, collector)
            for program, collector in itertools.product(programs, collectors)]


def list_timed_runs(context: ExperimentContext, programs: Iterable[str],
                    collectors: Iterable[str]) -> list[RunConfiguration]:
    return [context.make_timed_run(program, collector)
            for program, collector in itertools.product(programs, collectors)]


def select_tuning_programs(programs: Iterable[str]) -> list[str]:
    return [program for program in programs if program in TUNING_PROGRAMS]


def group_programs(samples: Samples) -> dict[str, list[str]]:
    """Returns a group for each program, and one named MEAN_LABEL for all the tuning programs."""
    programs = samples.list_distinct("program")
    groups = {program: [program] for program in programs}
    if tuning_programs := select_tuning_programs(programs):
        groups[MEAN_LABEL] = tuning_programs
    return groups


def compute_relative_rows(samples: Samples, measure: Measure, baseline: str) -> list[Row]:
    """Returns each collector's `measure` divided by that of the collector `baseline`."""
    return [{"program": group, "collector": collector, **ratio}
            for group, programs in group_programs(samples).items()
            for collector in samples.list_distinct("collector")
            if (ratio := samples.estimate_ratio(measure, programs, {"collector": collector},
                                                {"collector": baseline}))]


def compute_mean_ratio(rows: list[Row], collector: str, baseline: str,
                       column: str = "value") -> float:
    """Returns the geometric mean over the tuning programs of `collector` / `baseline`.

    Returns NaN if a row is missing.
    """
    ratios = []
    for program in select_tuning_programs(list_distinct(rows, "program")):
        numerators = select_rows(rows, program=program, collector=collector)
        denominators = select_rows(rows, program=program, collector=baseline)
        if not numerators or not denominators:
            return math.nan
        ratios.append(compute_ratio(numerators[0][column], denominators[0][column]))
    return geometric_mean(ratios) if ratios else math.nan


def compute_tuning_mean(rows: list[Row], column: str, **labels: object) -> float:
    """Returns the mean of `column` over the tuning programs' rows that have `labels`, or NaN."""
    values = [row[column] for row in select_rows(rows, **labels)
              if row["program"] in TUNING_PROGRAMS]
    return statistics.fmean(values) if values else math.nan


def compute_mutator_cpu_ms(run: Json) -> float:
    return float(max(run["cpu_ms"] - run["gc_cpu_ms"], 0))


def clamp_bytes_copied(run: Json) -> float:
    """Returns at least 1 MB, so that a run that copies nothing cannot zero a geometric mean."""
    return float(max(run["bytes_copied"], MB))


def compute_mean_per_cycle(run: Json, key: str) -> float:
    return statistics.fmean([cycle[key] for cycle in run["cycles"]] or [0])


def compute_page_survival(sample: Sample) -> list[Row]:
    """Returns the cumulative distribution of page liveness, excluding pages with no live bytes."""
    page_counts = sum_histograms(cycle["pages_by_live_percent"][1:]
                                 for cycle in sample.list_cycles())
    return [sample.labels | {"live_percent": live_percent, "pages_percent": percent}
            for live_percent, percent in enumerate(compute_cumulative_percent(page_counts), 1)]


def select_frames(sample: Sample, during: str) -> list[Json]:
    """Returns the frames that overlap a "collection", a "compaction", or "none" of either."""
    frames = []
    for run in sample.runs:
        intervals = run["cycles"]
        if during == "compaction":
            intervals = [phase for cycle in intervals for phase in cycle["phases"]
                         if phase["name"].lower() in ("flip", "relocate")]
        frames += [frame for frame in run["frames"]
                   if any(is_overlapping(frame, each) for each in intervals) == (during != "none")]
    return frames


def is_overlapping(first: Json, second: Json) -> bool:
    return bool(first["start_ms"] < second["start_ms"] + second["duration_ms"] and
                second["start_ms"] < first["start_ms"] + first["duration_ms"])


def compute_read_tail(sample: Sample, during: str) -> list[Row]:
    """Returns, for each latency bin, how many reads per million fall in it or in a slower one."""
    counts = sum_histograms(frame["reads"] for frame in select_frames(sample, during))
    return [sample.labels | {"during": during, "reads": sum(counts),
                             "latency_us": 2**(index / READ_BINS_PER_DOUBLING) / 1000,
                             "per_million": 1e6 * sum(counts[index:]) / sum(counts)}
            for index, count in enumerate(counts) if count]


def find_tail_latency(rows: list[Row], per_million: float) -> float:
    """Returns the highest latency, in µs, that at least `per_million` reads reach, or NaN."""
    return max((float(row["latency_us"]) for row in rows if row["per_million"] >= per_million),
               default=math.nan)


def format_estimate(row: Row) -> str:
    """Formats a result of estimate_median, with its interval if it has more than one run."""
    interval = f" ({row['low']:.2f}-{row['high']:.2f})" if row["runs"] > 1 else ""
    return f"{row['value']:.3g}{interval}"
