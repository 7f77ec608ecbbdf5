"""Figure 12: the cost of remapping a page, against that of copying its survivors

A second thread is running, so a remap must flush that thread's TLB. The cost of a copy includes
getting a new page from the kernel and releasing the old one. Neither cost includes updating
references.
"""

from .. import plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, estimate_median, list_distinct, select_rows

PUBLISHED_THRESHOLD_PERCENT = 90


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [RunConfiguration({}, (str(context.build_directory / "page_costs"),), timed=True)]


def compute_rows(samples: Samples) -> list[Row]:
    costs = [cost for sample in samples.select() for run in sample.runs for cost in run["costs_ns"]]
    return [{"batch": batch, "way": method, "live_percent": live_percent} |
            estimate_median([cost[method] / 1000 for cost in
                             select_rows(costs, batch=batch, live_percent=live_percent)])
            for batch in list_distinct(costs, "batch") for method in ("remap", "copy")
            for live_percent in list_distinct(costs, "live_percent")]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, facets = plot.make_facets(__doc__, rows, "batch")
    for axes, facet_rows in facets:
        plot.draw_lines(axes, facet_rows, ("live_percent", "live bytes of a page, %"),
                        ("value", "µs a page"), "way")
        plot.draw_reference_line(axes, PUBLISHED_THRESHOLD_PERCENT, "published threshold",
                                 vertical=True)
        axes.set(title=f"pages a call: {facet_rows[0]['batch']:g}", ylim=0)
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    def check_batch_size(batch: float) -> Claim:
        remap_cost = select_rows(rows, batch=batch, way="remap")[0]["value"]
        # The liveness values at which copying costs more than remapping.
        percents = [row["live_percent"] for row in select_rows(rows, batch=batch, way="copy")
                    if row["value"] > remap_cost]
        return Claim("Fig. 12: remapping a dense page is faster than copying it, in batches of "
                     f"{batch:g}", f"from {PUBLISHED_THRESHOLD_PERCENT}% live",
                     f"from {min(percents):.0f}% live" if percents else "never",
                     min(percents, default=100) <= PUBLISHED_THRESHOLD_PERCENT, "as published")

    return [check_batch_size(batch) for batch in list_distinct(rows, "batch")[:2]]
