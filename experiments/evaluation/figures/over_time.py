"""Copying over time: break-even for short runs, and recovery after a change of phase

A collector breaks even with another where its curve falls below the other's. Each run starts from a
mature heap. The synthetic `phase-change` workload switches from ordered to interleaved lifetimes
halfway through.
"""

from .. import common, plot
from ..context import MAIN_COLLECTORS, MB, ExperimentContext, RunConfiguration
from ..samples import Row, Samples


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    collectors = [collector for collector in MAIN_COLLECTORS if collector != "cmc"]
    return common.list_counted_runs(context, (*context.programs, "phase-change"), collectors)


def compute_rows(samples: Samples) -> list[Row]:
    rows = []
    for sample in samples.select():
        copied_mb = 0.0
        for cycle in sample.list_cycles():
            copied_mb += cycle["bytes_copied"] / MB
            rows.append(sample.labels | {"allocated_mb": cycle["allocated_bytes"] / MB,
                                         "copied_mb": copied_mb})
    return rows


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, facets = plot.make_facets(__doc__, rows, "program")
    for axes, facet_rows in facets:
        plot.draw_lines(axes, facet_rows, ("allocated_mb", "MB allocated"),
                        ("copied_mb", "MB copied so far"))
    return figure
