"""Figure 3: copying and footprint against heap size

The collector is `cmc-paper`. Copying per minute assumes that the program allocates 200 MB per
second; the paper's apps allocate at other rates.
"""

from .. import common, plot
from ..context import DEFAULT_RATE, MB, ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..jobs import Json
from ..samples import Row, Samples

# The paper's bytes copied per minute, as a multiple of the live size.
PUBLISHED_COPY_RATE = 80.9


def compute_copy_rate(run: Json) -> float:
    """Returns the bytes copied per minute at DEFAULT_RATE, as a multiple of the live size."""
    minutes = run["allocated_bytes"] / DEFAULT_RATE / 60
    return float(run["bytes_copied"] / run["peak_live_bytes"] / minutes)


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_heap_sweep_runs(context, ["cmc-paper"])


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {"copied": sample.median(compute_copy_rate),
                             "peak_rss_mb": sample.median("peak_rss_bytes") / MB}
            for sample in samples.select()]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (copying, footprint) = plot.make_panels(__doc__, 2)
    x = ("heap", "heap limit, × peak live bytes")
    plot.draw_lines(copying, rows, x, ("copied", "copied a minute, × live bytes"), "program",
                    marker="o")
    plot.draw_reference_line(copying, PUBLISHED_COPY_RATE,
                             f"published, near the smallest heap: {PUBLISHED_COPY_RATE}")
    copying.set_ylim(0)
    plot.draw_lines(footprint, rows, x, ("peak_rss_mb", "peak RSS, MB"), "program", marker="o")
    footprint.set_ylim(0)
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    min_heap = min(common.HEAP_MULTIPLES)
    copy_rate = common.compute_tuning_mean(rows, "copied", heap=min_heap)
    return [Claim("Fig. 3: a small heap is copied many times per minute",
                  f"{PUBLISHED_COPY_RATE}× live bytes",
                  f"{copy_rate:.0f}× at a heap of {min_heap}x",
                  copy_rate >= PUBLISHED_COPY_RATE / 2, "at least half the published rate")]
