"""Stalls at two allocation rates

The table gives the milliseconds for which the mutator was stalled, summed over the tuning programs.
"Flat out" means that the allocation rate was not limited (`--rate max`).
"""

from ..context import BASELINE_AND_DEFAULT, ExperimentContext, RunConfiguration
from ..samples import Row, Samples

# The counter, in nanoseconds, behind each column.
STALL_COUNTERS = {"pauses_ms": "pause_wait_ns", "faults_ms": "fault_ns",
                  "waiting_ms": "collection_wait_ns"}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [make_run(program, collector).with_labels(rate=rate)
            for rate, make_run in (("200 MB/s", context.make_timed_run),
                                   ("flat out", context.make_max_rate_run))
            for program in context.tuning_programs for collector in ("cmc", *BASELINE_AND_DEFAULT)]


def compute_rows(samples: Samples) -> list[Row]:
    return [{"rate": rate, "collector": collector,
             "stall_ms": sum(sample.median("stall_ms") for sample in selected),
             **{column: sum(sample.median(counter) for sample in selected) / 1e6
                for column, counter in STALL_COUNTERS.items()},
             "runs": min(len(sample.runs) for sample in selected)}
            for rate in samples.list_distinct("rate")
            for collector in samples.list_distinct("collector")
            if (selected := samples.select(rate=rate, collector=collector))]
