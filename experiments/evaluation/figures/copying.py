"""Bytes copied over the same work, relative to `cmc`

Each input runs to its end, in a heap of twice its live size. The mean is over the four tuning
programs. A run that copies less than 1 MB counts as 1 MB, here and in the other ratios, so that it
cannot reduce a geometric mean to zero.
"""

from .. import common, plot
from ..context import MAIN_COLLECTORS, ExperimentContext, RunConfiguration
from ..samples import Row, Samples, list_distinct, select_rows


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_counted_runs(context, (*context.programs, "interleaved"), MAIN_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    return [{key: row[key] for key in ("program", "collector", "value")}
            for row in common.compute_relative_rows(samples, common.clamp_bytes_copied, "cmc")]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (axes,) = plot.make_panels(__doc__)
    plot.draw_bars(axes, rows, "bytes copied, × cmc")
    plot.label_bars(axes)
    return figure


def format_table(rows: list[Row]) -> list[Row]:
    return [{"program": plot.format_label(program),
             **{row["collector"]: row["value"] for row in select_rows(rows, program=program)}}
            for program in list_distinct(rows, "program")]
