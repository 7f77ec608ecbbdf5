"""Figure 10: subgraph sizes for 1 to 5 Bloom layers

With N_B layers, the graph is cut at each field that has been overwritten N_B times. The counts here
are exact, so this is the best case: the paper's barrier samples one store in a hundred, and
therefore cuts fewer fields.
"""

from .. import common, plot
from ..context import ExperimentContext, RunConfiguration
from ..experiment import Claim
from ..samples import Row, Samples, list_distinct, select_rows

LOG2_SIZES = range(4, 27)


def list_configurations(context: ExperimentContext) -> list[RunConfiguration]:
    return common.list_inspect_runs(context)


def compute_percent_up_to(size_bins: list[Row], key: str, max_bytes: int) -> float:
    """Returns the percentage of `key` that is in subgraphs of at most `max_bytes`."""
    below = sum(size_bin[key] for size_bin in size_bins if size_bin["max_bytes"] <= max_bytes)
    return float(100 * below / max(sum(size_bin[key] for size_bin in size_bins), 1))


def compute_rows(samples: Samples) -> list[Row]:
    return [sample.labels | {"layers": partition["layers"], "max_kb": 2**log2 / 1024} |
            {f"{key}_percent": compute_percent_up_to(partition["by_size"], key, 2**log2)
             for key in ("subgraphs", "bytes")}
            for sample in samples.select() for partition in sample.runs[0]["cohort"]["subgraphs"]
            for log2 in LOG2_SIZES]


def draw_figure(rows: list[Row]) -> plot.Figure:
    labelled_rows = [row | {"layers": f"N_B = {row['layers']:g}"} for row in rows]
    figure, facets = plot.make_facets(__doc__, labelled_rows, "program")
    for axes, facet_rows in facets:
        plot.draw_lines(axes, facet_rows, ("max_kb", "subgraph size, KB"),
                        ("bytes_percent", "live bytes at or below, %"), "layers")
        plot.draw_reference_line(axes, 4, "published: near a page at N_B = 3", vertical=True)
        plot.set_log_scale(axes, "x")
    return figure


def check_claims(rows: list[Row]) -> list[Claim]:
    medians = [min(row["max_kb"] for row in select_rows(rows, program=program, layers=3)
                   if row["bytes_percent"] >= 50)
               for program in common.select_tuning_programs(list_distinct(rows, "program"))]
    sizes = ", ".join(f"{kb:g}" for kb in medians)
    return [Claim("Fig. 10: with three layers, subgraphs are about a page", "near 4 KB",
                  f"median size by bytes, per program: {sizes} KB",
                  all(1 <= kb <= 16 for kb in medians), "1 to 16 KB")]
