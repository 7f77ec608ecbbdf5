"""CPU, stalls and memory, relative to `cmc-gen`

Mutator CPU is process CPU minus GC CPU. It includes the cost of the barriers and any effect of
object placement on locality. It understates both, because it also includes the time that the
replayer spends decoding the trace.
"""

from .. import common, plot
from ..context import ALL_COLLECTORS, ExperimentContext, RunConfiguration
from ..samples import Measure, Row, Samples, select_rows

MEASURES: dict[str, Measure] = {
    "GC CPU": "gc_cpu_ms", "stall": "stall_ms", "pause p99": "pause_p99_ms",
    "process CPU": "cpu_ms", "mutator CPU": common.compute_mutator_cpu_ms,
    "peak RSS": "peak_rss_bytes",
}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_timed_runs(context, context.programs, ALL_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    return [{"measure": name} | row for name, measure in MEASURES.items()
            for row in common.compute_relative_rows(samples, measure, "cmc-gen")]


def draw_figure(rows: list[Row]) -> plot.Figure:
    mean_rows = select_rows(rows, program=common.MEAN_LABEL)
    figure, facets = plot.make_facets(__doc__, mean_rows or rows, "measure")
    for axes, facet_rows in facets:
        plot.draw_bars(axes, facet_rows, "× cmc-gen")
        if max(row["value"] for row in facet_rows) > 10:
            plot.set_log_scale(axes, "y")
    return figure
