"""Figure 17: the tail of read latency during compaction

The reads are those of the synthetic `scroll` workload, in frames that overlap a compaction. A
collector has no curve if it never compacted during a frame. There are too few such reads to measure
the paper's quantile of one in a million.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, select_rows


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_scroll_runs(context)


def compute_rows(samples: Samples) -> list[Row]:
    return [row for sample in samples.select()
            for row in common.compute_read_tail(sample, "compaction")]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (axes,) = plot.make_panels(__doc__)
    plot.draw_lines(axes, rows, ("latency_us", "read latency, µs"),
                    ("per_million", "slower reads, per million"))
    plot.set_log_scale(axes, "x")
    plot.set_log_scale(axes, "y")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    latency, baseline = (common.find_tail_latency(select_rows(rows, collector=collector), 1000)
                         for collector in ("lifeline-paper", "cmc-paper"))
    return [Claim("Fig. 17: the tail latency of reads during compaction is lower", "0.15× at 1 ppm",
                  f"{latency / baseline:.2f}× at 1,000 ppm", latency <= 0.5 * baseline,
                  "at most 0.5×")]
