"""Figure 2: read latency with and without a collection

The input is the synthetic `scroll` workload, under `cmc-paper`. Each latency includes the time to
read the clock once.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, select_rows

STATE_LABELS = {"none": "no collection", "compaction": "during compaction"}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [context.make_timed_run("scroll", "cmc-paper")]


def compute_rows(samples: Samples) -> list[Row]:
    return [row for sample in samples.select() for during in STATE_LABELS
            for row in common.compute_read_tail(sample, during)]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (axes,) = plot.make_panels(__doc__)
    plot.draw_lines(axes, [row | {"during": STATE_LABELS[row["during"]]} for row in rows],
                    ("latency_us", "read latency, µs"),
                    ("per_million", "slower reads, per million"), series="during")
    plot.draw_reference_line(axes, 15, "published: a faulting read, 15 µs", vertical=True)
    plot.set_log_scale(axes, "x")
    plot.set_log_scale(axes, "y")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    idle, compacting = (common.find_tail_latency(select_rows(rows, during=during), 1000)
                        for during in STATE_LABELS)
    return [Claim("Fig. 2: compaction raises the tail latency of reads", "×60",
                  f"×{compacting / idle:.0f} at the 99.9th percentile", compacting / idle >= 10,
                  "at least ×10")]
