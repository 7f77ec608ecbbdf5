"""Fault latency, from the eBPF probes

A latency runs from the page fault to `sigreturn`, and includes the probes' own overhead. The input
is the synthetic `scroll` workload. Delivery is the time in the kernel before the signal handler
starts. This experiment needs the privilege to load eBPF programs.
"""

import functools
import subprocess

from .. import common
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..jobs import Json
from ..samples import Row, Samples, compute_ratio, select_rows

STAGES = ("delivery", "handler", "ioctl")


@functools.cache
def can_load_probes(lifeline: str) -> bool:
    return subprocess.run([lifeline, "probe", "--", "true"], capture_output=True).returncode == 0


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    """Returns the `scroll` runs under `lifeline probe`, without their --json and --cycles.

    They use the default rate. At --rate max the mutator waits for memory during each compaction,
    and so takes no faults.
    """
    probe = (context.lifeline, "probe", "--json", "--")
    return [RunConfiguration(run.labels, (*probe, *run.command[:-2]), timed=True)
            for run in common.list_scroll_runs(context) if can_load_probes(context.lifeline)]


def compute_stage_percent(run: Json, stage: str) -> float:
    latency = run["fault_latency"]
    return 100 * compute_ratio(latency[stage]["total_us"], latency["total"]["total_us"])


def compute_rows(samples: Samples) -> list[Row]:
    return [{"collector": sample.labels["collector"],
             **{key: sample.median(key) for key in ("faults", "fault_p50_us", "fault_p99_us")},
             **{f"{stage}_percent": sample.median(lambda run: compute_stage_percent(run, stage))
                for stage in STAGES if sample.median("faults")}}
            for sample in samples.select()]


def check_claims(rows: list[Row]) -> list[Claim]:
    return [Claim("Fig. 2: a faulting read is slow, mostly from building its page", "15 µs, 87%",
                  f"{row['fault_p50_us']:.0f} µs, {percent:.0f}% in the handler and its ioctls",
                  row["fault_p50_us"] >= 5 and percent >= 60, "at least 5 µs and 60%")
            for row in select_rows(rows, collector="cmc-paper") if row["faults"]
            for percent in [row["handler_percent"] + row["ioctl_percent"]]]
