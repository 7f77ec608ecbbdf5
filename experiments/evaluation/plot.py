"""Draws charts from CSV rows. Each collector and each program has the same colour in all charts."""

import io
import math
from typing import Any

import matplotlib
from matplotlib.figure import Figure as Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .context import HELD_OUT_PROGRAM
from .samples import Row, list_distinct, select_rows

Axes = Any

# These come from Okabe and Ito's palette and Paul Tol's muted one. Both are colour-blind safe.
COLOURS = {
    "cmc": "#999999", "cmc-paper": "#000000", "cmc-remap": "#56B4E9", "cmc-gen": "#0072B2",
    "lifeline-paper": "#E69F00", "lifeline": "#D55E00", "lifeline-paper, large only": "#F0E442",
    "ss": "#DDDDDD", "cms": "#009E73", "cc": "#CC79A7", "cc-gen": "#882255",
    "feed": "#332288", "h2": "#117733", "javac": "#44AA99", "shop": "#CC6677",
    "routes": "#AA4499", "interleaved": "#999933",
}
FALLBACK_COLOURS = ("#332288", "#88CCEE", "#117733", "#DDCC77", "#CC6677", "#AA4499", "#44AA99")

matplotlib.rcParams.update({
    "axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True,
    "axes.grid": True, "axes.grid.axis": "y", "grid.color": "#E8E8E8", "font.size": 9,
    "axes.titlesize": 9, "legend.frameon": False, "legend.fontsize": 8, "svg.fonttype": "none",
    "svg.hashsalt": "lifeline",  # A fixed salt makes the SVG's element ids reproducible.
})


def format_label(name: object) -> str:
    """Returns the display text of a value. Held-out and synthetic inputs are marked as such."""
    if name == HELD_OUT_PROGRAM:
        return f"{name} (held out)"
    if name in ("interleaved", "phase-change", "random-deaths", "scroll"):
        return f"{name} (synthetic)"
    return f"{name:g}" if isinstance(name, float) else str(name)


def get_colour(name: str, index: int) -> str:
    return COLOURS.get(name, FALLBACK_COLOURS[index % len(FALLBACK_COLOURS)])


def make_panels(docstring: str | None, count: int = 1) -> tuple[Figure, list[Axes]]:
    """Returns a figure of `count` panels, whose title is the first line of `docstring`."""
    column_count = 2 if count == 4 else min(3, count)
    row_count = math.ceil(count / column_count)
    figure = Figure(figsize=(9, 0.9 + 2.7 * row_count), layout="constrained")
    figure.suptitle((docstring or "").partition("\n")[0].replace("`", ""))
    return figure, [figure.add_subplot(row_count, column_count, index + 1)
                    for index in range(count)]


def make_facets(docstring: str | None, rows: list[Row],
                column: str) -> tuple[Figure, list[tuple[Axes, list[Row]]]]:
    """Returns a figure with a panel for each value of `column`, and each panel with its rows."""
    values = list_distinct(rows, column)
    figure, panels = make_panels(docstring, len(values))
    for axes, value in zip(panels, values):
        axes.set_title(format_label(value))
    return figure, [(axes, select_rows(rows, **{column: value}))
                    for axes, value in zip(panels, values)]


def draw_bars(axes: Axes, rows: list[Row], y_label: str, x: str = "program",
              series: str = "collector", y: str = "value") -> None:
    """Draws column `y`, with a group for each value of `x` and a bar for each value of `series`.

    The columns "low" and "high", if present, become error bars.
    """
    groups, names = list_distinct(rows, x), list_distinct(rows, series)
    width = 0.8 / len(names)
    for index, name in enumerate(names):
        series_rows = select_rows(rows, **{series: name})
        positions = [groups.index(row[x]) + width * (index + 0.5) - 0.4 for row in series_rows]
        errors = [[abs(row.get(bound, row[y]) - row[y]) for row in series_rows]
                  for bound in ("low", "high")]
        axes.bar(positions, [row[y] for row in series_rows], width, label=format_label(name),
                 color=get_colour(name, index), yerr=errors if any(errors[0] + errors[1]) else None,
                 error_kw={"elinewidth": 0.8, "ecolor": "#555555"})
    axes.set_xticks(range(len(groups)),
                    [format_label(group).replace(" (", "\n(") for group in groups])
    axes.set_ylabel(y_label)


def label_bars(axes: Axes) -> None:
    for container in axes.containers:
        axes.bar_label(container, fmt="%.2g", rotation=90, padding=2, fontsize=7)
    axes.margins(y=0.12)


def draw_lines(axes: Axes, rows: list[Row], x: tuple[str, str], y: tuple[str, str],
               series: str = "collector", **style: object) -> None:
    """Draws a line for each value of `series`. `x` and `y` are (column, axis label) pairs."""
    for index, name in enumerate(list_distinct(rows, series)):
        series_rows = select_rows(rows, **{series: name})
        defaults = {"label": format_label(name), "color": get_colour(name, index), "linewidth": 1.4}
        axes.plot([row[x[0]] for row in series_rows], [row[y[0]] for row in series_rows],
                  **(defaults | style))
    axes.set(xlabel=x[1], ylabel=y[1])


def set_log_scale(axes: Axes, axis_name: str) -> None:
    """Makes the axis `axis_name`, "x" or "y", logarithmic."""
    getattr(axes, f"set_{axis_name}scale")("log")
    axis = getattr(axes, f"{axis_name}axis")
    # Large values are abbreviated, because long labels overlap on a narrow panel.
    axis.set_major_formatter(FuncFormatter(lambda value, _: (
        f"{value / 1000:,.0f}k" if value >= 1e4 and value % 1000 == 0 else f"{value:,.10g}")))
    axis.set_minor_formatter(NullFormatter())


def draw_reference_line(axes: Axes, value: float, label: str, vertical: bool = False) -> None:
    draw_line = axes.axvline if vertical else axes.axhline
    draw_line(value, color="#555555", linestyle=":", linewidth=1, label=label)


def render_svg(figure: Figure) -> str:
    """Adds one legend for all the panels of `figure`, and returns its SVG text."""
    entries = {label: handle for axes in figure.axes
               for handle, label in zip(*axes.get_legend_handles_labels())}
    legend_height = 0.2 * math.ceil(len(entries) / 4) / figure.get_figheight() + 0.02
    figure.legend(entries.values(), entries, loc="lower center", ncol=4)
    figure.get_layout_engine().set(rect=(0, legend_height, 1, 1 - legend_height))
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
