"""Pause percentiles, and minimum mutator utilization

The pauses of all the tuning programs are pooled. Minimum mutator utilization is the smallest
fraction of any time window of the given length that is not spent in pauses. Unlike stall time, it
ignores page faults and waits for a collection.
"""

from bisect import bisect_left

from .. import common, plot
from ..context import MAIN_COLLECTORS, ExperimentContext, RunConfiguration
from ..jobs import Json
from ..samples import Row, Samples, compute_percentile, select_rows

PERCENTILES = (10, 25, 50, 75, 90, 95, 99, 100)
WINDOWS_MS = (0.5, 1, 2, 4, 8.3, 16.7, 33, 100)


def list_pauses(run: Json) -> list[tuple[float, float]]:
    """Returns the start and the end of each pause, in milliseconds."""
    return [(phase["start_ms"], phase["start_ms"] + phase["duration_ms"])
            for cycle in run["cycles"] for phase in cycle["phases"] if phase["pause"]]


def compute_min_utilization(pauses: list[tuple[float, float]], window_ms: float) -> float:
    """Returns the minimum mutator utilization for `window_ms`, given `pauses` in time order.

    The minimum is always reached by a window that starts at a pause, so only those are examined.
    """
    def sum_paused_ms(first_index: int) -> float:
        window_end = pauses[first_index][0] + window_ms
        return sum(min(end, window_end) - start
                   for start, end in pauses[first_index:bisect_left(pauses, (window_end,))])

    return 1 - max(map(sum_paused_ms, range(len(pauses))), default=0) / window_ms


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_timed_runs(context, context.tuning_programs, MAIN_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    rows: list[Row] = []
    for collector in MAIN_COLLECTORS:
        pauses_by_run = [list_pauses(run) for sample in samples.select(collector=collector)
                         for run in sample.runs]
        if durations := [end - start for pauses in pauses_by_run for start, end in pauses]:
            rows += [{"collector": collector, "kind": "percentile", "percent": percent,
                      "ms": compute_percentile(durations, percent)} for percent in PERCENTILES]
            rows += [{"collector": collector, "kind": "utilization", "ms": window_ms,
                      "percent": 100 * min(compute_min_utilization(pauses, window_ms)
                                           for pauses in pauses_by_run)}
                     for window_ms in WINDOWS_MS]
    return rows


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (durations, utilization) = plot.make_panels(__doc__, 2)
    plot.draw_lines(durations, select_rows(rows, kind="percentile"), ("percent", "percentile"),
                    ("ms", "pause, ms"))
    plot.draw_reference_line(durations, 1, "1 ms")
    plot.set_log_scale(durations, "y")
    plot.draw_lines(utilization, select_rows(rows, kind="utilization"), ("ms", "window, ms"),
                    ("percent", "minimum utilization, %"))
    plot.set_log_scale(utilization, "x")
    return figure
