"""Figure 14: copying against heap size, and the reduction against the mature share

The left panel shows geometric means over the tuning programs. The right panel has a point for each
program at each heap size.
"""

from .. import common, plot
from ..context import MB, PAPER_COLLECTORS, ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..jobs import Json
from ..samples import Row, Samples, compute_ratio, geometric_mean, list_distinct, select_rows


def compute_mature_percent(run: Json) -> float:
    return 100 * compute_ratio(common.compute_mean_per_cycle(run, "mature_bytes"),
                               common.compute_mean_per_cycle(run, "live_bytes"))


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_heap_sweep_runs(context, PAPER_COLLECTORS)


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {"mb": sample.median("bytes_copied") / MB,
                             "mature_percent": sample.median(compute_mature_percent)}
            for sample in samples.select()]


def compute_means(rows: list[Row]) -> list[Row]:
    """Returns the geometric mean for each collector and heap size in which every program fits."""
    return [{"collector": collector, "heap": heap, "mb": geometric_mean(row["mb"] for row in group)}
            for collector in PAPER_COLLECTORS for heap in common.HEAP_MULTIPLES
            if len(group := select_rows(rows, collector=collector, heap=heap))
            == len(list_distinct(rows, "program"))]


def compute_reductions(rows: list[Row]) -> list[Row]:
    """Returns the percentage by which `lifeline-paper` copies less than `cmc-paper`."""
    return [row | {"reduction": 100 * (1 - compute_ratio(row["mb"], baseline["mb"]))}
            for row in select_rows(rows, collector="lifeline-paper")
            for baseline in select_rows(rows, collector="cmc-paper", program=row["program"],
                                        heap=row["heap"])]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (heap_axes, maturity_axes) = plot.make_panels(__doc__, 2)
    plot.draw_lines(heap_axes, compute_means(rows), ("heap", "heap limit, × peak live bytes"),
                    ("mb", "MB copied in all"), marker="o")
    heap_axes.set_ylim(0)
    plot.draw_lines(maturity_axes, compute_reductions(rows),
                    ("mature_percent", "mature share of live bytes, %"),
                    ("reduction", "reduction from cmc-paper, %"), "program", marker="o",
                    linewidth=0)
    maturity_axes.plot([65], [60], "k*", markersize=10, label="published")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    means = compute_means(rows)
    saved_mb = {row["heap"]: baseline["mb"] - row["mb"]
                for row in select_rows(means, collector="lifeline-paper")
                for baseline in select_rows(means, collector="cmc-paper", heap=row["heap"])}
    if not saved_mb:
        return []
    min_heap, max_heap = min(saved_mb), max(saved_mb)
    return [Claim("Fig. 14a: the saving over `cmc-paper` grows as the heap shrinks", "it grows",
                  f"{saved_mb[min_heap]:.0f} MB saved at {min_heap}x, "
                  f"{saved_mb[max_heap]:.0f} MB at {max_heap}x",
                  saved_mb[min_heap] > max(saved_mb[max_heap], 0), "a positive saving that grows")]
