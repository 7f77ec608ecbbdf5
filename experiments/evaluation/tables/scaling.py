"""Scaling to a live heap of 1 GB

The input is the synthetic `interleaved` workload, in a heap of twice its live size, with no limit
on the allocation rate. When the live size grows tenfold, the targets for `lifeline` are at most 12
times the CPU for a full collection, and at most twice the longest pause.
"""

import math
import statistics

from ..context import BASELINE_AND_DEFAULT, MB, ExperimentContext, RunConfiguration
from ..jobs import Json
from ..samples import Row, Samples, compute_ratio

# The live size of `interleaved` at --scale 1.
LIVE_MB_PER_SCALE = 23.3


def compute_full_gc_cpu_ms(run: Json) -> float:
    """Returns the median GC CPU of the run's full collections, or NaN if it had none."""
    times = [cycle["gc_cpu_ms"] for cycle in run["cycles"] if cycle["full"]]
    return float(statistics.median(times)) if times else math.nan


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [context.make_max_rate_run("interleaved", collector,
                                      "--scale", f"{live_mb / LIVE_MB_PER_SCALE:.2f}",
                                      "--length", f"{4 * live_mb}M")
            for collector in BASELINE_AND_DEFAULT
            for live_mb in ((10, 100) if context.quick else (102, 1024))]


def compute_rows(samples: Samples) -> list[Row]:
    return [{"collector": sample.labels["collector"],
             "live_MB": sample.median("peak_live_bytes") / MB,
             "full_collection_CPU_ms": sample.median(compute_full_gc_cpu_ms),
             "CPU_ratio": compute_ratio(sample.median(compute_full_gc_cpu_ms),
                                        smallest.median(compute_full_gc_cpu_ms)),
             "pause_max_ms": sample.median("pause_max_ms"),
             "pause_ratio": compute_ratio(sample.median("pause_max_ms"),
                                          smallest.median("pause_max_ms")),
             "runs": len(sample.runs)}
            for sample in samples.select()
            for smallest in samples.select(collector=sample.labels["collector"])[:1]]
