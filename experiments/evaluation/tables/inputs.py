"""The recorded programs

Sizes are in ART's object layout. The replay speed is measured under `cmc-gen` with no limit on the
allocation rate, and excludes the time during which the replaying thread was stalled. The error is
the largest difference between the replayed and the recorded live bytes.
"""

from ..context import MB, ExperimentContext, RunConfiguration
from ..jobs import Json
from ..samples import Row, Samples


def compute_events_per_microsecond(run: Json) -> float:
    return float(run["events"] / (run["wall_ms"] - run["stall_ms"]) / 1000)


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [configuration for program in context.programs for configuration in (
        context.make_counted_run(program, "cmc"), context.make_max_rate_run(program, "cmc-gen"),
        context.make_counted_run(program, "cmc", "--verify").with_labels(collector="verified"))]


def compute_rows(samples: Samples) -> list[Row]:
    return [{"program": counted.labels["program"],
             "peak_live_MB": counted.median("peak_live_bytes") / MB,
             "allocated_MB": counted.median("allocated_bytes") / MB,
             "million_events": counted.median("events") / 1e6,
             "collections_under_cmc": counted.median("gc_count"),
             **{"live_bytes_error_percent": 100 * verified.median("live_bytes_error")
                for verified in samples.select(collector="verified",
                                               program=counted.labels["program"])},
             "million_events_a_second": timed.median(compute_events_per_microsecond)}
            for counted in samples.select(collector="cmc")
            for timed in samples.select(collector="cmc-gen", program=counted.labels["program"])]
