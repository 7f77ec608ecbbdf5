"""Figure 15: duration of a collection"""

from .. import common, plot
from ..context import PAPER_COLLECTORS, ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, estimate_median

PUBLISHED_RATIO = 153 / 198


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_timed_runs(context, context.programs, PAPER_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | estimate_median([common.compute_mean_per_cycle(run, "duration_ms")
                                             for run in sample.runs])
            for sample in samples.select()]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (axes,) = plot.make_panels(__doc__)
    plot.draw_bars(axes, rows, "mean duration, ms")
    axes.set_title("published, on a phone: 198 ms under its CMC, 153 ms under LifeLine")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    ratio = common.compute_mean_ratio(rows, "lifeline-paper", "cmc-paper")
    return [Claim("Fig. 15: collections are shorter than `cmc-paper`'s", f"{PUBLISHED_RATIO:.2f}×",
                  f"{ratio:.2f}×", ratio <= 0.9, "at most 0.9×")]
