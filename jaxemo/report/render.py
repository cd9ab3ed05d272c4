"""A page as HTML, LaTeX, CSV, pictures and text on a terminal."""

import base64
from pathlib import Path

import jinja2
import rich.box
import rich.console
import rich.table
from rich.text import Text

from jaxemo.output.files import write_text
from jaxemo.output.spreadsheet import write_csv
from jaxemo.report.blocks import Page, Picture, Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or \\ would take them as options
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "→": r"$\rightarrow$", "±": r"$\pm$", "\n": " "}
    | {"†": r"$^\dagger$"}
)
_MOST_COLUMNS_IN_DETAIL = 3

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("jaxemo.report", "."),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters["tex"] = lambda text: text.translate(_LATEX)


def write(page: Page, folder: Path) -> None:
    """Writes report.html, tables/ as CSV and LaTeX, and figures/ as PNG and PDF."""
    images = []
    for number, section in enumerate(page.sections, start=1):
        for table in section.tables:
            stem = folder / "tables" / f"{number}-{table.name}"
            write_csv(table.numbers, stem.with_suffix(".csv"))
            latex = _templates.get_template("table.tex.jinja").render(table=table, section=section)
            write_text(stem.with_suffix(".tex"), latex)
        place = folder / "figures"
        images.append([_image(each, place / f"{number}-{each.name}") for each in section.pictures])
    html = _templates.get_template("report.html.jinja").render(page=page, images=images)
    write_text(folder / "report.html", html)


def show(page: Page, folder: Path) -> None:
    """Prints a page's findings, notes and tables, and where it lies."""
    console = rich.console.Console(markup=False, highlight=False, emoji=False)
    for section in page.sections:
        console.print(f"\n{section.title}", style="bold")
        console.print(*section.findings, *section.notes, sep="\n", soft_wrap=True)
        for table in section.tables:
            if any(cell.text for cells in table.rows.values() for cell in cells):
                _print(console, table)
    console.print(f"Report: {folder / 'report.html'}", soft_wrap=True)


def _image(picture: Picture, stem: Path) -> str:
    from jaxemo.report.drawing import save  # imports matplotlib

    save(picture.draw, [stem.with_suffix(".png"), stem.with_suffix(".pdf")])
    return base64.b64encode(stem.with_suffix(".png").read_bytes()).decode()


def _print(console: rich.console.Console, table: Table) -> None:
    grid = rich.table.Table(title=Text(table.title), title_justify="left", box=rich.box.SIMPLE_HEAD)
    for place, heading in enumerate([*table.keys, *table.columns]):
        lines = Text(heading.replace(" → ", "\n→ "))
        grid.add_column(lines, justify="left" if place < len(table.keys) else "right", no_wrap=True)
    detailed = len(table.columns) <= _MOST_COLUMNS_IN_DETAIL
    for labels, cells in table.rows.items():
        texts = [
            Text(f"{c.text} ({c.small})" if detailed and c.small else c.text, "bold" * c.best)
            for c in cells
        ]
        grid.add_row(*map(Text, labels), *texts)
    # A table that is too wide runs over the edge, which is better than losing digits.
    unbounded = console.options.update(width=10_000)
    console.width = max(console.width, console.measure(grid, options=unbounded).maximum)
    console.print()
    console.print(grid)
