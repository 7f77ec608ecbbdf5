"""Figure 16: frame times with and without a collection

The input is the synthetic `scroll` workload. Its frames only read and allocate, so they are far
shorter than an app's frames.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, compute_percentile, select_rows

STATE_LABELS = {"none": "no collection", "collection": "during a collection"}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_scroll_runs(context)


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {"during": during, "frames": len(times), "percent": percent,
                             "frame_ms": compute_percentile(times, percent)}
            for during in STATE_LABELS for sample in samples.select()
            if (times := [frame["duration_ms"] for frame in common.select_frames(sample, during)])
            for percent in (*range(0, 98, 2), 98, 99, 100)]


def draw_figure(rows: list[Row]) -> plot.Figure:
    labelled_rows = [row | {"during": STATE_LABELS[row["during"]]} for row in rows]
    figure, facets = plot.make_facets(__doc__, labelled_rows, "during")
    for axes, facet_rows in facets:
        plot.draw_lines(axes, facet_rows, ("frame_ms", "frame time, ms"),
                        ("percent", "frames at or below, %"))
        plot.set_log_scale(axes, "x")
        axes.set_xticks([0.1, 0.3, 1, 3, 10, 30, 100])
        axes.set_xlim(min(row["frame_ms"] for row in rows), max(row["frame_ms"] for row in rows))
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    p90_rows = select_rows(rows, during="collection", percent=90)
    return [Claim("Fig. 16: the 90th-percentile frame during a collection is shorter", "0.71×",
                  f"{row['frame_ms'] / baseline['frame_ms']:.2f}×, of {row['frames']:.0f} frames",
                  row["frame_ms"] <= 0.85 * baseline["frame_ms"], "at most 0.85×")
            for row in select_rows(p90_rows, collector="lifeline-paper")
            for baseline in select_rows(p90_rows, collector="cmc-paper")]
