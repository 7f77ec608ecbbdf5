"""4 KB against 16 KB pages, on stock and patched arm64 kernels

These counts come from Debian's Linux 6.12 in QEMU, over the first 60 MB that each program
allocates. Every run produced the same checksum as on the host. A row is the sum over the programs,
except for the *times fewer* columns. Those are the geometric mean of stock divided by patched, over
the programs that move pages, and their target at 4 KB is 10. Dense pages are those that are more
than 90% live, as a percentage of the pages with any live bytes.

For the stock kernel, TLB flushes are counted as one per contiguous range, as in Linux 6.18;
Linux 6.12 makes one per page. For the patched kernel they come from our tracepoint, which also sees
a few flushes that the process makes outside the measured run. The rows without moves show how many.
"""

from pathlib import Path

from .. import common
from ..context import MB, ExperimentContext, RunConfiguration
from ..jobs import ROOT, Json
from ..samples import (Row, Sample, Samples, compute_ratio, geometric_mean, list_distinct,
                       select_rows)

ONLY_BY_NAME = True  # This experiment builds kernels, which is too slow for the default run.
COLLECTOR_SETTINGS = ("lifeline", "lifeline --no-reuse-holes", "lifeline-paper", "cmc-remap")


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    traces = [str(context.traces[program]) for program in context.programs_except_held_out]
    arguments = (context.lifeline, *traces, "--length", "20M" if context.quick else "60M",
                 *(f"--collector={setting}" for setting in COLLECTOR_SETTINGS))
    script = str(ROOT / "experiments/kernel-counts")
    return [RunConfiguration({"kernel": kernel},
                             (script, "--pages", page_size, *options, *arguments), timed=False)
            for page_size in ("4k", "16k")
            for kernel, options in (("stock", ("--stock",)), ("patched", ())) if traces]


def extract_counts(run: Json) -> Row:
    survival = select_rows(common.compute_page_survival(Sample({}, [run])), live_percent=90)
    return {"mover": run["mover"], "collections": run["gc_count"],
            "copied_MB": run["bytes_copied"] / MB,
            "waste_MB": common.compute_mean_per_cycle(run, "waste_bytes") / MB,
            "dense_pages_percent": 100 - survival[0]["pages_percent"] if survival else 0,
            "pages_moved": run["pages_moved"], "ranges": run["move_ranges"],
            "calls": run["move_calls"],
            "flushes": run["traced_flushes" if run["mover"] == "vectored" else "move_ranges"],
            "checksum": run["checksum"], "commit": run["commit"]}


def compute_rows(samples: Samples) -> list[Row]:
    return [{"program": Path(run["inputs"][0]).stem, "collector": run["configuration"],
             "page_KB": run["page_size"] // 1024, **sample.labels, **extract_counts(run)}
            for sample in samples.select() for run in sample.runs[0]["runs"]]


def compare_kernels(stock: list[Row], patched: list[Row], key: str) -> Row:
    """Returns each kernel's total of `key`, and the mean ratio over programs that move pages."""
    ratios = [compute_ratio(stock_row[key], patched_row[key])
              for stock_row, patched_row in zip(stock, patched) if stock_row[key]]
    return {f"{key}_stock": sum(row[key] for row in stock),
            f"{key}_patched": sum(row[key] for row in patched),
            f"times_fewer_{key}": geometric_mean(ratios) if ratios else "no moves"}


def format_table(rows: list[Row]) -> list[Row]:
    table = []
    for collector in list_distinct(rows, "collector"):
        for page_kb in list_distinct(rows, "page_KB"):
            stock, patched = (select_rows(rows, collector=collector, page_KB=page_kb, kernel=kernel)
                              for kernel in ("stock", "patched"))
            if stock and patched:
                table.append({
                    "programs": ", ".join(list_distinct(patched, "program")),
                    "collector": collector, "page_KB": page_kb,
                    "copied_MB": sum(row["copied_MB"] for row in patched),
                    "waste_MB": sum(row["waste_MB"] for row in patched),
                    "mean_dense_pages_percent":
                    sum(row["dense_pages_percent"] for row in patched) / len(patched),
                    "pages_moved": sum(row["pages_moved"] for row in patched),
                    **compare_kernels(stock, patched, "calls"),
                    **compare_kernels(stock, patched, "flushes")})
    return table
