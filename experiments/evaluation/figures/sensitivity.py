"""Sensitivity of `lifeline-paper` to its five parameters

The paper reports only the direction of each effect. The dotted line marks the paper's default.
"""

from .. import plot
from ..context import ExperimentContext, RunConfiguration
from ..samples import Row, Samples

# For each option, its default and the values to measure.
SWEEPS = {
    "bloom-layers": (3, (1, 3, 5)),
    "sampling-period": (100, (10, 100, 1000)),
    "large-subgraph": (4096, (1024, 4096, 65536)),
    "remap-threshold": (0.9, (0.5, 0.75, 0.9, 0.99)),
    "drift": (0.3, (0.1, 0.3, 0.9)),
}


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    programs = [program for program in context.programs if program in ("feed", "shop")]
    return [context.make_sweep_run(program, "lifeline-paper",
                                   *(() if setting == default else (f"--{option}", str(setting))))
            .with_labels(option=option, setting=setting)
            for option, (default, settings) in SWEEPS.items()
            for program in (*programs, "interleaved") for setting in settings]


def compute_rows(samples: Samples) -> list[Row]:
    # Any option at its default value identifies the run with all the defaults.
    default_labels = {"option": "drift", "setting": SWEEPS["drift"][0]}
    return [sample.labels | {"copied_ratio": ratio["value"],
                             "collections": sample.median("gc_count")}
            for sample in samples.select()
            if (ratio := samples.estimate_ratio(
                "bytes_copied", [sample.labels["program"]],
                {key: sample.labels[key] for key in ("option", "setting")}, default_labels))]


def draw_figure(rows: list[Row]) -> plot.Figure:
    figure, facets = plot.make_facets(__doc__, rows, "option")
    for axes, facet_rows in facets:
        default, settings = SWEEPS[facet_rows[0]["option"]]
        plot.draw_lines(axes, facet_rows, ("setting", "setting"),
                        ("copied_ratio", "bytes copied, × default"), "program", marker="o")
        plot.draw_reference_line(axes, default, "the paper's default", vertical=True)
        if max(settings) > 10 * min(settings):
            plot.set_log_scale(axes, "x")
        axes.set_xticks(settings)
        axes.set_ylim(0, 1.1 * max(row["copied_ratio"] for row in rows))
    return figure
