"""Figure 5: in-degree and out-degree

The distributions cover the objects that are live when the live size is at its peak.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples

PUBLISHED_PERCENT = 69


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_inspect_runs(context)


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {"kind": kind, "degree": degree.replace("-", " to "),
                             "percent": 100 * object_count / sum(counts.values())}
            for kind in ("in-degree", "out-degree") for sample in samples.select()
            for counts in [sample.runs[0][kind.replace("-", "_")]]
            for degree, object_count in counts.items()]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, facets = plot.make_facets(__doc__, rows, "kind")
    for axes, facet_rows in facets:
        plot.draw_bars(axes, facet_rows, "objects, %", x="degree", series="program", y="percent")
        axes.tick_params(axis="x", labelsize=8)
    plot.draw_reference_line(facets[0][0], PUBLISHED_PERCENT,
                             f"published: {PUBLISHED_PERCENT}% have in-degree 1")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    percent = common.compute_tuning_mean(rows, "percent", kind="in-degree", degree=1)
    return [Claim("Fig. 5: most objects have one incoming reference", f"{PUBLISHED_PERCENT}%",
                  f"{percent:.0f}%", percent >= 60, "at least 60%")]
