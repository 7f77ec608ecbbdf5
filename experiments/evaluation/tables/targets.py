"""The default collector against its targets

Each value is the measure under `lifeline` divided by the same measure under the other collector, in
a heap of twice the live size. A target applies to the geometric mean over the four tuning programs,
which is given with its confidence interval. The target for process CPU (`cpu_ms`) is the exception:
each tuning program must meet it.
"""

from .. import common, plot
from ..context import (ALL_COLLECTORS, MAIN_COLLECTORS, TUNING_PROGRAMS, ExperimentContext,
                       RunConfiguration)
from ..samples import Row, Samples, select_rows

BEST_OTHER = "the best other"
# Each target is a measure, a baseline collector, and the maximum ratio to that baseline.
TARGETS = (
    ("bytes_copied", "cmc-gen", 0.33), ("bytes_copied", "lifeline-paper", 0.5),
    ("bytes_copied", "cmc-remap", 0.7), ("bytes_copied", "cmc", 0.08),
    ("gc_cpu_ms", "cmc-gen", 0.5), ("gc_cpu_ms", "cmc", 0.25), ("stall_ms", "cmc-gen", 0.5),
    ("pause_p99_ms", "cmc-gen", 1.0), ("peak_rss_bytes", "cmc-gen", 1.05),
    ("cpu_ms", BEST_OTHER, 1.0),
)


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [run.with_labels(timed=run.timed)
            for run in (*common.list_counted_runs(context, context.programs, MAIN_COLLECTORS),
                        *common.list_timed_runs(context, context.programs, ALL_COLLECTORS))]


def compare_with_baseline(samples: Samples, measure: str, programs: list[str],
                          baseline: str) -> Row | None:
    """Returns `lifeline` / `baseline`. For BEST_OTHER, returns the highest ratio to any other."""
    timed = measure != "bytes_copied"
    others = [baseline]
    if baseline == BEST_OTHER:
        others = [collector for collector in ALL_COLLECTORS if collector != "lifeline"]
    ratios = [ratio | {"base": other} for other in others
              if (ratio := samples.estimate_ratio(measure if timed else common.clamp_bytes_copied,
                                                  programs,
                                                  {"collector": "lifeline", "timed": timed},
                                                  {"collector": other, "timed": timed}))]
    return max(ratios, key=lambda row: float(row["value"])) if ratios else None


def compute_rows(samples: Samples) -> list[Row]:
    return [{"measure": measure, "against": baseline, "target": target, "program": group} | ratio
            for measure, baseline, target in TARGETS
            for group, programs in common.group_programs(samples).items()
            if (ratio := compare_with_baseline(samples, measure, programs, baseline))]


def format_table(rows: list[Row]) -> list[Row]:
    table = []
    for measure, baseline, target in TARGETS:
        target_rows = select_rows(rows, measure=measure, against=baseline)
        line = {"measure": f"`{measure}`", "against": baseline, "at most": target}
        for mean in select_rows(target_rows, program=common.MEAN_LABEL):
            checked_rows = [mean]
            if baseline == BEST_OTHER:
                checked_rows = [row for row in target_rows if row["program"] in TUNING_PROGRAMS]
            is_met = all(row["value"] <= target for row in checked_rows)
            line |= {"mean": common.format_estimate(mean), "runs": mean["runs"],
                     "met": "yes" if is_met else "no"}
        table.append(line | {plot.format_label(row["program"]): row["value"] for row in target_rows
                             if row["program"] != common.MEAN_LABEL})
    return table
