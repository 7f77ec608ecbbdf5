"""Cache locality after packing (modelled)

The figure shows the misses per object during one depth-first traversal of the final heap. The model
has a 256 KB cache and a TLB of 1,024 pages. Both are direct-mapped, and there is no prefetching.
The bars are the geometric mean over the tuning programs, and the synthetic `interleaved` workload.
"""

from .. import common, plot
from ..context import MAIN_COLLECTORS, ExperimentContext, RunConfiguration
from ..samples import Row, Samples, geometric_mean

MEASURES = {"cache misses": "walk_cache_misses", "TLB misses": "walk_tlb_misses"}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_counted_runs(context, (*context.tuning_programs, "interleaved"),
                                    MAIN_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    return [{"measure": name, "program": group, "collector": collector,
             "value": geometric_mean(sample.median(key) / sample.median("final_live_objects")
                                     for sample in selected)}
            for name, key in MEASURES.items()
            for group, programs in common.group_programs(samples).items()
            for collector in samples.list_distinct("collector")
            if (selected := [sample for program in programs
                             for sample in samples.select(program=program, collector=collector)])]


def draw_figure(rows: list[Row]) -> plot.Figure:
    plotted_rows = [row for row in rows if row["program"] in (common.MEAN_LABEL, "interleaved")]
    figure, facets = plot.make_facets(__doc__, plotted_rows, "measure")
    for axes, facet_rows in facets:
        plot.draw_bars(axes, facet_rows, "for each object")
    return figure
