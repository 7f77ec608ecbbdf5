"""Writes the CSV files, and from them the figures and the tables of README.md."""

import re
import sys
from pathlib import Path
from types import ModuleType

from . import matrix, plot
from .context import ExperimentContext
from .experiment import load_experiments, read_csv, write_csv
from .jobs import ExperimentError, write_atomically
from .samples import Row


def publish_results(context: ExperimentContext, experiments: dict[str, ModuleType],
                    partial: bool) -> None:
    """Writes the CSV file and the report of each of `experiments` whose jobs have run."""
    context.output_directory.mkdir(parents=True, exist_ok=True)
    written = {}
    for name, module in experiments.items():
        samples = matrix.load_samples(context, module.list_configurations(context), partial)
        if samples and samples.all and (rows := module.compute_rows(samples)):
            write_csv(context.output_directory / f"{name}.csv", rows)
            written[name] = module
        else:
            print(f"{name}: no data, so its files are unchanged", file=sys.stderr)
    if written:
        update_runs_csv(context, written)
        render_report(context.output_directory, written)


def update_runs_csv(context: ExperimentContext, experiments: dict[str, ModuleType]) -> None:
    """Replaces the runs of `experiments` in runs.csv, and keeps those of the other experiments."""
    path = context.output_directory / "runs.csv"
    configurations = [configuration for module in experiments.values()
                      for configuration in module.list_configurations(context)]
    new_rows = matrix.describe_runs(context, configurations)
    replaced = {row["command"] for row in new_rows}
    old_rows = read_csv(path, parse_numbers=False) if path.exists() else []
    write_csv(path, [row for row in old_rows if row["command"] not in replaced] + new_rows)


def format_markdown_table(rows: list[Row]) -> str:
    def format_value(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return str(value)

    columns = list(dict.fromkeys(key for row in rows for key in row))
    lines = [[column.replace("_", " ") for column in columns], ["---"] * len(columns)]
    lines += [[format_value(row.get(column, "")) for column in columns] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def format_experiment_block(name: str, module: ModuleType, rows: list[Row]) -> str:
    title, _, caption = (module.__doc__ or name).strip().partition("\n\n")
    text = f"### {title}\n\n" + (f"{caption}\n\n" if caption else "")
    if hasattr(module, "draw_figure"):
        text += f"![{title}]({name}.svg)\n\n"
    if hasattr(module, "format_table"):
        text += format_markdown_table(module.format_table(rows)) + "\n"
    elif not hasattr(module, "draw_figure"):
        text += format_markdown_table(rows) + "\n"
    return text + f"Data: [{name}.csv]({name}.csv)\n"


def format_claims_block(directory: Path) -> str:
    rows = [{"claim": f"[{claim.statement}]({name}.csv)", "published": claim.published,
             "measured": claim.measured, "reproduced": "yes" if claim.reproduced else "no",
             "criterion": claim.criterion}
            for name, module in sorted(load_experiments().items())
            if hasattr(module, "check_claims") and (directory / f"{name}.csv").exists()
            for claim in module.check_claims(read_csv(directory / f"{name}.csv"))
            if not re.search(r"\bnan\b", claim.measured)]  # NaN means that runs are missing.
    return format_markdown_table(rows) if rows else ""


def format_machine_block(directory: Path) -> str:
    path = directory / "runs.csv"
    runs = read_csv(path, parse_numbers=False) if path.exists() else []
    keys = ("commit", "kernel", "cpu", "page_size")
    setups = [tuple(run.get(key, "") for key in keys) for run in runs]
    rows = [dict(zip(keys, setup), runs=setups.count(setup)) for setup in dict.fromkeys(setups)]
    return format_markdown_table(rows) if rows else ""


def replace_block(page: str, name: str, body: str) -> str:
    """Returns `page` with `body` between the markers of block `name`, appended if it has none."""
    block = f"<!-- {name} -->\n{body}<!-- end -->\n"
    page, count = re.subn(f"<!-- {name} -->\n.*?<!-- end -->\n", lambda _: block, page, flags=re.S)
    return page if count else f"{page}\n{block}"


def render_report(directory: Path, experiments: dict[str, ModuleType]) -> None:
    """Regenerates the SVG files and README.md blocks of `experiments` from their CSV files."""
    available = {name: module for name, module in experiments.items()
                 if (directory / f"{name}.csv").exists()}
    if not available:
        raise ExperimentError(f"{directory} has no CSV file to draw from; run without --redraw")
    readme = directory / "README.md"
    page = readme.read_text(encoding="utf-8") if readme.exists() else "# Results\n"
    blocks = {}
    for name, module in available.items():
        try:
            rows = read_csv(directory / f"{name}.csv")
            blocks[name] = format_experiment_block(name, module, rows)
            if hasattr(module, "draw_figure"):
                write_atomically(directory / f"{name}.svg",
                                 plot.render_svg(module.draw_figure(rows)))
        except (LookupError, TypeError, ValueError) as error:
            raise ExperimentError(f"{directory / name}.csv has unexpected columns or values "
                                  f"({error!r}); restore it, or run without --redraw") from error
    summaries = {"machine": format_machine_block(directory),
                 "claims": format_claims_block(directory)}
    for name, body in (summaries | blocks).items():
        page = replace_block(page, name, body)
    write_atomically(readme, page)
    print(f"Wrote {readme}", file=sys.stderr)
