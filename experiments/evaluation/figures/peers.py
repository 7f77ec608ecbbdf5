"""Peers: Boehm's collector and OpenJDK 17

The workloads are synthetic, and run on one application thread with no limit on the allocation rate.
Every system gets the same heap size: three times the live size in ART's object layout. The targets
for `lifeline` are at most 0.4 times Boehm's run time, and less than that of every OpenJDK
collector. In the table, the number in parentheses is `lifeline`'s time divided by that system's.
ZGC maps its heap three times, which inflates its RSS.
"""

from .. import plot
from ..context import MB, ExperimentContext, RunConfiguration
from ..jobs import ROOT
from ..samples import Row, Samples, list_distinct, select_rows

# Each workload's heap size and allocation limit. gcbench and binary-trees end before the limit.
WORKLOADS = {"gcbench": (36 * MB, 4096 * MB), "binary-trees": (48 * MB, 4096 * MB),
             "splay": (106 * MB, 256 * MB)}
QUICK_DIVISOR = 2
JVM_COLLECTORS = {"serial": "Serial", "parallel": "Parallel", "g1": "G1",
                  "shenandoah": "Shenandoah", "zgc": "Z"}
JVM_OPTIONS = ("-XX:+AlwaysPreTouch", "-XX:+UseTransparentHugePages")
# On these workloads Serial takes less CPU with a young generation of half the heap than with the
# default of a third.
JVM_TUNING = {(workload, name): ("-XX:NewRatio=1",)
              for workload in ("gcbench", "splay") for name in ("serial", "parallel")}
TIME_MEASURES = ("wall_ms", "cpu_ms", "pause_max_ms")


def make_commands(context: ExperimentContext, workload: str) -> dict[str, tuple[str, ...]]:
    """Returns the command that runs `workload` on each system."""
    divisor = QUICK_DIVISOR if context.quick else 1
    scale = f"{1 / divisor:g}"
    heap, length = (str(size // divisor) for size in WORKLOADS[workload])
    arguments = (workload, scale, length, heap)
    java = (str(ROOT / "experiments/peers/openjdk"),
            str(context.build_directory / "java_peers.jar"))
    return {"lifeline": (context.lifeline, "run", workload, "--scale", scale, "--length", length,
                         "--heap", heap, "--rate", "max", "--json"),
            "boehm": (str(context.build_directory / "boehm_peer"), *arguments),
            **{f"openjdk-{name}": (*java, *arguments, f"-XX:+Use{flag}GC", *JVM_OPTIONS,
                                   *JVM_TUNING.get((workload, name), ()))
               for name, flag in JVM_COLLECTORS.items()}}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return [RunConfiguration({"workload": workload, "system": system}, command, timed=True)
            for workload in WORKLOADS
            for system, command in make_commands(context, workload).items()]


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {key: sample.median(key) for key in TIME_MEASURES} |
            {"peak_rss_bytes": round(sample.median("peak_rss_bytes"))}
            for sample in samples.select()]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, panels = plot.make_panels(__doc__, 2)
    for axes, key, label in zip(panels, ("wall_ms", "pause_max_ms"), ("time", "longest pause")):
        plot.draw_bars(axes, rows, f"{label}, ms", x="workload", series="system", y=key)
        plot.set_log_scale(axes, "y")
    return figure


def format_table(rows: list[Row]) -> list[Row]:
    def format_time(workload: str, system: str) -> str:
        lifeline_ms = select_rows(rows, workload=workload, system="lifeline")[0]["wall_ms"]
        matches = select_rows(rows, workload=workload, system=system)
        if not matches:
            return "out of memory"
        wall_ms = matches[0]["wall_ms"]
        ratio = "" if system == "lifeline" else f" ({lifeline_ms / wall_ms:.2f})"
        return f"{wall_ms:.0f} ms{ratio}"

    return [{"system": system} | {workload: format_time(workload, system) for workload in WORKLOADS}
            for system in list_distinct(rows, "system")]
