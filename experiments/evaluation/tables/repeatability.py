"""A second recording of each program

The table gives bytes copied, relative to `cmc`, on two independent recordings of each program. The
target is a difference of 15% or less.
"""

from dataclasses import replace

from .. import common
from ..context import ExperimentContext, RunConfiguration
from ..samples import Row, Samples, compute_ratio

COLLECTORS = ("cmc-gen", "lifeline-paper", "lifeline")


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    if context.quick:
        return []
    second_context = replace(context, traces={
        name: context.traces[name].parent / "second" / f"{name}.trace"
        for name in context.tuning_programs})
    return [run.with_labels(recording=index)
            for index, recording_context in enumerate((context, second_context))
            for run in common.list_counted_runs(recording_context, context.tuning_programs,
                                                ("cmc", *COLLECTORS))]


def compute_rows(samples: Samples) -> list[Row]:
    rows = []
    for program in samples.list_distinct("program"):
        for collector in COLLECTORS:
            first, second = (samples.estimate_ratio(common.clamp_bytes_copied, [program],
                                                    {"collector": collector, "recording": index},
                                                    {"collector": "cmc", "recording": index})
                             for index in (0, 1))
            if first and second:
                rows.append({"program": program, "collector": collector, "first": first["value"],
                             "second": second["value"], "difference_percent":
                             100 * (compute_ratio(second["value"], first["value"]) - 1)})
    return rows
