"""Reads a disc's coefficients from a table, as spreadsheets save it."""

import csv
import math
import re

import numpy as np

from ..errors import Refusal
from ..quaternions import Array

MOST_CHARACTERS = 1_000_000
_HEADINGS = (r"(alpha|α|aoa|angle).*", r"c_?l\b.*|lift.*", r"c_?d\b.*|drag.*", r"c_?m\b.*|(pitch|moment).*")  # noqa: RUF001


def read_table(text: str) -> Array:
    """Return rows of angle of attack in degrees, CL, CD and CM, in order of angle."""
    if len(text) > MOST_CHARACTERS:
        raise Refusal("it is larger than 1 MB")
    lines = text.splitlines()
    separator = max(";\t,", key=lambda mark: sum(line.count(mark) >= 3 for line in lines))
    columns, rows, degrees = [0, 1, 2, 3], [], 1.0
    try:
        records = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise Refusal("it is not a CSV table") from error
    for number, record in enumerate(records, 1):
        cells = [cell.strip().lower() for cell in record]
        named = [next((i for i, cell in enumerate(cells) if re.fullmatch(name, cell)), -1) for name in _HEADINGS]
        if min(named) >= 0:
            columns, degrees = named, 180 / math.pi if "rad" in cells[named[0]] else 1.0
            continue
        values = [_number(cells[column]) if column < len(cells) else None for column in columns]
        if None not in values:
            rows.append(values)
        elif values[0] is not None or sum(value is not None for value in values) > 1:
            raise Refusal(f"line {number} does not have four numbers: the angle of attack, CL, CD and CM")
    if len(rows) < 2:
        raise Refusal("it needs two or more rows of four columns: the angle of attack, CL, CD and CM")
    table = np.unique(np.array(rows) * [degrees, 1, 1, 1], axis=0)
    if (repeats := np.flatnonzero(np.diff(table[:, 0]) == 0)).size:
        raise Refusal(f"the angle {table[repeats[0], 0]:g} has two different rows")
    if np.abs(table[:, 0]).max() > 180.001 or np.abs(table[:, 1:]).max() > 10 or table[:, 2].min() < 0:
        raise Refusal("its angles must be within 180 degrees, its coefficients under 10, and its drag not negative")
    return table


def _number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip("°"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
