"""Rows of dicts as text."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmaerial.io.files import write_file

Rows = Sequence[Mapping[str, Any]]


def markdown_table(rows: Rows) -> str:
    columns = _columns(rows)
    lines: list[list] = [
        columns,
        ["---"] * len(columns),
        *([row.get(c) for c in columns] for row in rows),
    ]
    return "".join(f"| {' | '.join(map(_markdown_cell, line))} |\n" for line in lines)


def csv_table(rows: Rows, columns: Sequence[str] = ()) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or _columns(rows))
    writer.writeheader()
    writer.writerows({key: _csv_cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def write_tables(stem: Path, rows: Rows) -> None:
    write_file(stem.with_suffix(".md"), markdown_table(rows))
    write_file(stem.with_suffix(".csv"), csv_table(rows))


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _markdown_cell(value: Any) -> str:
    if isinstance(value, float):
        return (
            f"{value:.0f}"
            if value.is_integer()
            else f"{value:.2f}"
            if abs(value) >= 0.1
            else f"{value:.2g}"
        )
    text = " ".join(str("" if value is None else value).split())
    return text.replace("|", "\\|").replace("<", "\\<")


def _csv_cell(value: Any) -> Any:
    # A spreadsheet would run such text as a formula.
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
