"""Figure 19: the size of each movement

Copying one object counts as one movement, and so does remapping one page.
"""

from .. import common, plot
from ..context import PAPER_COLLECTORS, ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, compute_cumulative_percent, sum_histograms

LOG2_SIZES = range(3, 18)


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_counted_runs(context, (*context.programs, "interleaved"), PAPER_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    rows = []
    for sample in samples.select():
        counts = sum_histograms(cycle["movements_by_log2_bytes"] for cycle in sample.list_cycles())
        percents = compute_cumulative_percent([count * 2**log2
                                               for log2, count in enumerate(counts)])
        rows += [sample.labels | {"under_bytes": 2 << log2, "movements": counts[log2],
                                  "bytes_percent": percents[log2]}
                 for log2 in LOG2_SIZES if percents]
    return rows


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, facets = plot.make_facets(__doc__, rows, "program")
    for axes, facet_rows in facets:
        plot.draw_lines(axes, facet_rows, ("under_bytes", "size of a movement, bytes"),
                        ("bytes_percent", "moved bytes below, about %"), drawstyle="steps-pre")
        plot.set_log_scale(axes, "x")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    aligned, baseline = (100 - common.compute_tuning_mean(rows, "bytes_percent",
                                                          collector=collector, under_bytes=4096)
                         for collector in ("lifeline-paper", "cmc-paper"))
    return [Claim("Fig. 19: movement shifts from small copies to whole pages", "it shifts",
                  f"{aligned:.0f}% of bytes move as pages; {baseline:.0f}% do under `cmc-paper`",
                  aligned > baseline + 5, "over 5 percentage points more")]
