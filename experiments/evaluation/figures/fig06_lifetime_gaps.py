"""Figure 6: the lifetime gap across unchanged and changed references

The lifetime gap of a reference is the time between the deaths of its source and its target. The
objects are those that are live a quarter of the way into a trace, and the observation window runs
from there to the end of the trace.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, compute_cumulative_percent

REFERENCE_KINDS = ("unchanged", "changed")


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_inspect_runs(context)


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {"references": kind, "gap_percent": 100 * bin_end / len(counts),
                             "percent": percent}
            for kind in REFERENCE_KINDS for sample in samples.select()
            for counts in [sample.runs[0]["cohort"]["lifetime_gaps"][kind]]
            for bin_end, percent in enumerate(compute_cumulative_percent(counts), 1)]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, facets = plot.make_facets(__doc__, rows, "references")
    for (axes, facet_rows), published in zip(facets, ("near zero", "near the whole window")):
        plot.draw_lines(axes, facet_rows,
                        ("gap_percent", "gap between the two deaths, % of the window"),
                        ("percent", "references at or below, %"), "program")
        axes.set(title=f"{facet_rows[0]['references']} (published: {published})", ylim=(0, 102))
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    near = common.compute_tuning_mean(rows, "percent", references="unchanged", gap_percent=5)
    far = 100 - common.compute_tuning_mean(rows, "percent", references="changed", gap_percent=50)
    return [Claim("Fig. 6: objects joined by an unchanged reference die together", "gap near zero",
                  f"{near:.0f}% within 5% of the observation window", near >= 80, "at least 80%"),
            Claim("Fig. 6: objects joined by a changed reference die apart",
                  "gap near the whole observation window",
                  f"{far:.0f}% over half of the observation window", far >= 50, "at least 50%")]
