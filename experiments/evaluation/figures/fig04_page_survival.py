"""Figure 4: per-page survival under CMC

The distribution covers every page that has live bytes, over all collections of `cmc-paper`.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_counted_runs(context, (*context.programs, "interleaved"), ["cmc-paper"])


def compute_rows(samples: Samples) -> list[Row]:
    return [row for sample in samples.select() for row in common.compute_page_survival(sample)]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (axes,) = plot.make_panels(__doc__)
    plot.draw_lines(axes, rows, ("live_percent", "live bytes of a page, %"),
                    ("pages_percent", "pages at or below, %"), "program")
    plot.draw_reference_line(axes, 100 - 14.8, "published: 84-87% are not almost wholly live")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    full_percent = 100 - common.compute_tuning_mean(rows, "pages_percent", live_percent=99)
    return [Claim("Fig. 4: few pages are almost entirely live under CMC", "13.5% and 16.1%",
                  f"{full_percent:.0f}%", full_percent <= 30, "at most 30%")]
