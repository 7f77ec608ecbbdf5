"""Overheads of sampling and alignment

The cost of the sampling barrier is mutator CPU under `lifeline-paper`, which always has the
barrier, divided by mutator CPU under `cmc-paper`. It is measured on the synthetic `gcbench`,
`binary-trees` and `splay`, and includes any other effect that the choice of collector has on the
mutator. The memory overhead is the difference in peak RSS on `interleaved`, in a heap of 64 MB. The
CPU time of a collection is measured on the tuning programs, relative to `cmc-paper`.
"""

import math
import statistics
from collections.abc import Callable

from .. import common
from ..context import MB, ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..jobs import Json
from ..samples import Measure, Row, Samples, estimate_median, select_rows

WORKLOADS = ("gcbench", "binary-trees", "splay")
LIFELINE_COLLECTORS = ("lifeline-paper", "lifeline")


def make_cycle_cpu_measure(aligning: bool) -> Callable[[Json], float]:
    """Returns a measure of the mean GC CPU of a collection.

    Under `lifeline-paper` it counts only the LAGC collections if `aligning` is true, and only the
    ZCGC collections otherwise. Under another collector it counts all of them.
    """
    def compute_mean_cpu_ms(run: Json) -> float:
        times = [cycle["gc_cpu_ms"] for cycle in run["cycles"]
                 if run["collector"] != "lifeline-paper" or cycle["aligning"] == aligning]
        return statistics.fmean(times) if times else math.nan
    return compute_mean_cpu_ms


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    collectors = ("cmc-paper", "lifeline-paper")
    return ([context.make_max_rate_run(workload, collector)
             for workload in WORKLOADS for collector in collectors] +
            common.list_timed_runs(context, context.tuning_programs, collectors) +
            [context.make_max_rate_run("interleaved", collector, "--heap", "64M")
             for collector in (*LIFELINE_COLLECTORS, "cmc-gen")] +
            [context.make_max_rate_run(program, "lifeline", *options).with_labels(collector=name)
             for program in (*context.tuning_programs, *WORKLOADS)
             for name, options in (("plain", ()), ("sampling", ("--sampled-cuts",)))])


def compute_rows(samples: Samples) -> list[Row]:
    programs = common.select_tuning_programs(samples.list_distinct("program"))
    aligned_programs = [program for program in programs
                        if any(cycle["aligning"] for sample in samples.select(program=program)
                               for cycle in sample.list_cycles())]

    def compare_paper_collectors(measure: Measure, inputs: list[str]) -> Row | None:
        return samples.estimate_ratio(measure, inputs, {"collector": "lifeline-paper"},
                                      {"collector": "cmc-paper"})

    overheads = {
        "barrier, × mutator CPU":
        compare_paper_collectors(common.compute_mutator_cpu_ms, list(WORKLOADS)),
        **{f"`lifeline --sampled-cuts`, × process CPU, on {name}": samples.estimate_ratio(
            "cpu_ms", inputs, {"collector": "sampling"}, {"collector": "plain"})
           for name, inputs in (("programs", programs), ("workloads", list(WORKLOADS)))},
        "LAGC, × CPU of a collection":
        compare_paper_collectors(make_cycle_cpu_measure(aligning=True), aligned_programs),
        "ZCGC, × CPU of a collection":
        compare_paper_collectors(make_cycle_cpu_measure(aligning=False), programs),
    }
    for collector in LIFELINE_COLLECTORS:
        peaks = (samples.select(program="interleaved", collector=name)[0]
                 .get_values("peak_rss_bytes") for name in (collector, "cmc-gen"))
        overheads[f"{collector}, MB beyond cmc-gen"] = estimate_median(
            [(peak - baseline) / MB for peak, baseline in zip(*peaks)])
    return [{"overhead": name} | row for name, row in overheads.items() if row]


def check_claims(rows: list[Row]) -> list[Claim]:
    published = (("barrier, × mutator CPU", 1.038), ("LAGC, × CPU of a collection", 1.125),
                 ("ZCGC, × CPU of a collection", 0.68), ("lifeline-paper, MB beyond cmc-gen", 4))
    return [Claim(f"§6.4: {name}", f"{limit}", common.format_estimate(row), row["value"] <= limit,
                  "as published")
            for name, limit in published for row in select_rows(rows, overhead=name)]
