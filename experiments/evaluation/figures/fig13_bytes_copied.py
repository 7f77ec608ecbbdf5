"""Figure 13: bytes copied per collection

None of these collectors is generational, so every collection covers the whole heap. The paper's
baseline is `cmc-paper`.
"""

from .. import common, plot
from ..context import MB, ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples

LARGE_ONLY_LABEL = "lifeline-paper, large only"
PUBLISHED_MB = {"cmc-paper": 61.9, "lifeline-paper": 26.4}
PUBLISHED_RATIO = PUBLISHED_MB["lifeline-paper"] / PUBLISHED_MB["cmc-paper"]


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    configurations = []
    for program in (*context.programs_except_held_out, "interleaved"):
        configurations += [context.make_counted_run(program, collector)
                           for collector in ("ss", "cc", "cmc", "cmc-paper", "cmc-remap")]
        large_only = context.make_counted_run(program, "lifeline-paper",
                                              "--no-pack-small-subgraphs")
        configurations += [large_only.with_labels(collector=LARGE_ONLY_LABEL),
                           context.make_counted_run(program, "lifeline-paper")]
    return configurations


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {
        "mb_per_collection":
        sample.median(lambda run: common.compute_mean_per_cycle(run, "bytes_copied")) / MB,
        "mb": sample.median("bytes_copied") / MB, "collections": sample.median("gc_count")}
        for sample in samples.select()]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, (axes,) = plot.make_panels(__doc__)
    published = [{"program": "13 apps (published)", "collector": collector, "mb_per_collection": mb}
                 for collector, mb in PUBLISHED_MB.items()]
    plot.draw_bars(axes, rows + published, "MB copied per collection", y="mb_per_collection")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    def check_baseline(baseline: str) -> Claim:
        ratio = common.compute_mean_ratio(rows, "lifeline-paper", baseline, "mb")
        return Claim(f"Fig. 13: `lifeline-paper` copies less than `{baseline}`, in total",
                     f"{PUBLISHED_RATIO:.3f}× its CMC", f"{ratio:.3f}×", ratio <= PUBLISHED_RATIO,
                     "as published")

    packing_ratio = common.compute_mean_ratio(rows, "lifeline-paper", LARGE_ONLY_LABEL, "mb")
    return [check_baseline("cmc-paper"), check_baseline("cmc"), check_baseline("cmc-remap"),
            Claim("Fig. 13: also aligning small subgraphs reduces copying", "under 1×",
                  f"{packing_ratio:.2f}× aligning only large ones", packing_ratio <= 0.98,
                  "at most 0.98×")]
