"""Figure 7: objects whose references stay unchanged, and objects whose references change

The objects are those that are live a quarter of the way into a trace. They are followed to the end
of the trace.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples

OBJECT_KINDS = ("unchanged", "changed", "without_references")


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_inspect_runs(context)


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {"kind": kind.replace("_", " "), "percent": sample.median(
        lambda run: 100 * run["cohort"][f"objects_{kind}"] / max(run["cohort"]["objects"], 1))}
        for sample in samples.select() for kind in OBJECT_KINDS]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (axes,) = plot.make_panels(__doc__)
    plot.draw_bars(axes, rows, "objects, %", x="kind", series="program", y="percent")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    unchanged, changed = (common.compute_tuning_mean(rows, "percent", kind=kind)
                          for kind in OBJECT_KINDS[:2])
    return [Claim("Fig. 7: most objects' references never change", "far more are unchanged",
                  f"{unchanged:.0f}% against {changed:.1f}%", unchanged >= 3 * changed,
                  "at least three times as many")]
