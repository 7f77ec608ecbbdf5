"""Totals for each program and collector

Bytes and collections are counted over the whole trace. Waste is the mean after a collection. Times
and peak RSS cover the first 300 MB of allocation. They are medians over the timed runs, whose
number is in the `runs` column.
"""

from .. import common
from ..context import MAIN_COLLECTORS, MB, ExperimentContext, RunConfiguration
from ..samples import Row, Samples


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [run.with_labels(timed=run.timed)
            for program in context.programs for collector in MAIN_COLLECTORS
            for run in (context.make_counted_run(program, collector),
                        context.make_timed_run(program, collector))]


def compute_rows(samples: Samples) -> list[Row]:
    rows = []
    for counted in samples.select(timed=False):
        labels = {key: counted.labels[key] for key in ("program", "collector")}
        for timed in samples.select(timed=True, **labels):
            waste = counted.median(lambda run: common.compute_mean_per_cycle(run, "waste_bytes"))
            rows.append(
                labels | {"collections": counted.median("gc_count")} |
                {f"{outcome}_MB": counted.median(f"bytes_{outcome}") / MB
                 for outcome in ("copied", "remapped", "kept")} |
                {"waste_MB": waste / MB, "peak_RSS_MB": timed.median("peak_rss_bytes") / MB} |
                {key: timed.median(key)
                 for key in ("gc_cpu_ms", "stall_ms", "pause_p99_ms", "cpu_ms")} |
                {"runs": len(timed.runs)})
    return rows
