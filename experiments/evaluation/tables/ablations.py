"""Ablations of the default collector

Each row changes one option and runs the tuning programs with no limit on the allocation rate.
Ratios are geometric means relative to the default options, and megabytes are sums. `sampling` is
the fraction of collections before which LGP sampled stores. The last row changes two options, which
gives a collector that reclaims partly live pages only by evacuation, and aligns what it evacuates.
"""

from .. import common
from ..context import MB, ExperimentContext, RunConfiguration
from ..samples import Measure, Row, Samples, compute_ratio

DEFAULT = "default"
CHANGES = ("--sampled-cuts", "--subgraph-order", "--no-keep-addresses", "--no-promote-in-place",
           "--no-reuse-holes", "--waste-budget 0", "--no-skip-clean-pages", "--no-batch-moves",
           "--no-recycle-pages", "--marking-threads 1", "--no-reuse-holes --subgraph-order")
RATIO_MEASURES: dict[str, Measure] = {"copied": common.clamp_bytes_copied, "GC_CPU": "gc_cpu_ms",
                                      "peak_RSS": "peak_rss_bytes"}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [context.make_max_rate_run(program, "lifeline",
                                      *([] if change == DEFAULT else change.split()))
            .with_labels(change=change)
            for program in context.tuning_programs for change in (DEFAULT, *CHANGES)]


def compute_row(samples: Samples, change: str) -> Row:
    selected = samples.select(change=change)

    def sum_medians(key: str) -> float:
        return sum(sample.median(key) for sample in selected)

    row: Row = {"change": f"`{change}`"}
    for name, measure in RATIO_MEASURES.items():
        ratio = samples.estimate_ratio(measure, samples.list_distinct("program"),
                                       {"change": change}, {"change": DEFAULT})
        row[f"{name}_ratio"] = common.format_estimate(ratio) if ratio else "out of memory"
    for outcome in ("kept", "remapped", "copied"):
        row[f"{outcome}_MB"] = sum_medians(f"bytes_{outcome}") / MB
    row["sampling"] = compute_ratio(sum_medians("sampling_gc_count"), sum_medians("gc_count"))
    row["runs"] = min((len(sample.runs) for sample in selected), default=0)
    return row


def compute_rows(samples: Samples) -> list[Row]:
    return [compute_row(samples, change) for change in samples.list_distinct("change")]
