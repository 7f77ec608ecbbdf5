"""GC CPU at other heap sizes, and on adversarial workloads

The table gives the GC CPU of `lifeline` divided by that of `cmc-gen`, with no limit on the
allocation rate. The target is 1.1 or less. `interleaved`, `phase-change` and `random-deaths` are
synthetic. An input is omitted at a heap size where `cmc-gen` itself runs out of memory.
"""

from .. import common
from ..context import BASELINE_AND_DEFAULT, ExperimentContext, RunConfiguration, make_heap_option
from ..samples import Row, Samples

HEAP_MULTIPLES = (1.25, 1.5, 4)
WORKLOADS = ("interleaved", "phase-change", "random-deaths")
MAX_RATIO = 1.1


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    cases = [(f"tuned programs at {heap}x", program, heap)
             for heap in HEAP_MULTIPLES for program in context.tuning_programs]
    cases += [(workload, workload, 2) for workload in WORKLOADS]
    cases += [(f"interleaved at {heap}x", "interleaved", heap) for heap in HEAP_MULTIPLES]
    return [context.make_max_rate_run(program, collector, *make_heap_option(heap))
            .with_labels(case=case)
            for case, program, heap in cases for collector in BASELINE_AND_DEFAULT]


def compute_rows(samples: Samples) -> list[Row]:
    rows = []
    for case in samples.list_distinct("case"):
        baselines = samples.select(case=case, collector="cmc-gen")
        programs = [sample.labels["program"] for sample in baselines]
        ratio = samples.estimate_ratio("gc_cpu_ms", programs,
                                       {"case": case, "collector": "lifeline"},
                                       {"case": case, "collector": "cmc-gen"})
        rows.append({"case": case, "inputs": " ".join(programs)} | (ratio or {}))
    return rows


def format_table(rows: list[Row]) -> list[Row]:
    return [{"case": row["case"], "inputs": row.get("inputs", ""),
             "GC CPU": common.format_estimate(row) if "value" in row else "out of memory",
             "met": "yes" if "value" in row and row["value"] <= MAX_RATIO else "no",
             "runs": row.get("runs", 0)} for row in rows]
