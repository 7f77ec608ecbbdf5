"""Figure 18: per-page survival after alignment

Each distribution covers every page that has live bytes, over all collections.
"""

from .. import common, plot
from ..context import PAPER_COLLECTORS, ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_counted_runs(context, (*context.programs, "interleaved"), PAPER_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    return [row for sample in samples.select() for row in common.compute_page_survival(sample)]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, facets = plot.make_facets(__doc__, rows, "program")
    for axes, facet_rows in facets:
        plot.draw_lines(axes, facet_rows, ("live_percent", "live bytes of a page, %"),
                        ("pages_percent", "pages at or below, %"))
        for step in (10, 90):
            plot.draw_reference_line(axes, step, "published steps: near 10% and 90%", vertical=True)
    return figure


def compute_bimodal_percent(rows: list[Row], collector: str) -> float:
    """Returns the percentage of pages that are at most 10% live or more than 90% live."""
    low, high = (common.compute_tuning_mean(rows, "pages_percent", collector=collector,
                                            live_percent=percent) for percent in (10, 90))
    return 100 - high + low


def check_claims(rows: list[Row]) -> list[Claim]:
    aligned = compute_bimodal_percent(rows, "lifeline-paper")
    baseline = compute_bimodal_percent(rows, "cmc-paper")
    return [Claim("Fig. 18: alignment makes survival bimodal", "steps near 10% and 90%",
                  f"{aligned:.0f}% of pages lie outside 10-90%; {baseline:.0f}% do without "
                  "alignment", aligned >= max(baseline + 5, 75),
                  "at least 75%, and 5 percentage points more")]
