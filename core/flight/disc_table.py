"""Reads a disc's coefficients from a CSV table, in the dialects that spreadsheets save."""

import csv
import math
import re

import numpy as np

from ..errors import Refusal
from ..math.vectors import Array

MOST_CHARACTERS = 1_000_000
_COLUMNS = ("the angle of attack", "CL", "CD", "CM")
_DEGREES = {"deg", "degree", "degrees", "grad", "°"}
_RADIANS = {"rad", "radian", "radians"}
# The words that name each of the columns in a heading.
_WORDS = (
    {"alpha", "\N{GREEK SMALL LETTER ALPHA}", "aoa", "angle", "attack"},
    {"cl", "lift"},
    {"cd", "drag"},
    {"cm", "moment", "pitch", "pitching"},
)

_MAX_DEGREES = 180.1  # a half turn, allowing for rounding
_MAX_RADIANS = 3.15  # likewise
_MAX_COEFFICIENT = 10
_MAX_LIFT_SLOPE = 0.3  # per degree; nearly three times that of an ideal wing


def read_table(text: str) -> tuple[Array, bool]:
    """Return rows of angle of attack in degrees, CL, CD and CM, sorted by angle; and whether the text had radians."""
    rows, unit_words = _numeric_rows(_records(text))
    if len(rows) < 2:
        raise Refusal("it needs two or more rows of four columns: the angle of attack, CL, CD and CM")
    table = np.unique(np.array(rows), axis=0)
    repeats = np.flatnonzero(np.diff(table[:, 0]) == 0)
    if repeats.size:
        raise Refusal(f"the angle {table[repeats[0], 0]:g} has two different rows")
    in_radians = bool(unit_words & _RADIANS) or (not unit_words & _DEGREES and _is_too_steep_for_degrees(table))
    if in_radians:
        table[:, 0] *= 180 / math.pi
    angles, coefficients, drag = table[:, 0], table[:, 1:], table[:, 2]
    if np.abs(angles).max() > _MAX_DEGREES or np.abs(coefficients).max() > _MAX_COEFFICIENT or drag.min() < 0:
        raise Refusal("its angles must be within 180 degrees, its coefficients under 10, and its drag not negative")
    return table, in_radians


def _records(text: str) -> list[list[str]]:
    """Return the cells of each line, split by the separator that gives the most lines enough columns."""
    if len(text) > MOST_CHARACTERS:
        raise Refusal("it is larger than 1 MB")
    if "\0" in text:
        raise Refusal("it is not UTF-8 text; save it again as CSV in UTF-8")
    lines = text.splitlines()
    separator = max(";\t,", key=lambda mark: sum(line.count(mark) >= len(_COLUMNS) - 1 for line in lines))
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise Refusal("it is not a CSV table") from error


def _numeric_rows(records: list[list[str]]) -> tuple[list[list[float]], set[str]]:
    """Return the rows of four numbers, and the words above the angles, which may name their unit."""
    columns = list(range(len(_COLUMNS)))
    rows: list[list[float]] = []
    unit_words: set[str] = set()
    for line_number, cells in enumerate(records, 1):
        if _is_heading(cells):
            columns = _column_indices(cells)
        values = [_number(cells[column]) if column < len(cells) else None for column in columns]
        numbers = [value for value in values if value is not None]
        if len(numbers) == len(_COLUMNS):
            rows.append(numbers)
        elif values[0] is not None or len(numbers) > 1:
            raise Refusal(f"line {line_number} does not have four numbers: the angle of attack, CL, CD and CM")
        elif not rows and len(cells) > max(columns):  # the unit may have a row of its own
            unit_words |= _words(cells[columns[0]])
    return rows, unit_words


def _words(cell: str) -> set[str]:
    """Return a cell's words in lower case, with subscripts such as "C_L" joined into "cl"."""
    joined = re.sub(r"(?<![a-z])c[_ ]\{?([ldm])(?![a-z])", r"c\1", cell.lower())
    return set(re.findall(r"[^\W_]+|°", joined))


def _column_named(cell: str) -> int | None:
    """Return the column that a heading names, or None if it names none or several, as CL/CD does."""
    words = _words(cell)
    named = [column for column, names in enumerate(_WORDS) if words & names]
    if not named and words & (_DEGREES | _RADIANS):
        return 0
    return named[0] if len(named) == 1 else None


def _is_heading(cells: list[str]) -> bool:
    """Return whether a row names the columns. A title may mention a coefficient too, but does not fill four cells."""
    filled = [cell for cell in cells if cell.strip()]
    is_text = all(_number(cell) is None for cell in filled)
    return len(filled) >= len(_COLUMNS) and is_text and any(map(_column_named, filled))


def _column_indices(cells: list[str]) -> list[int]:
    """Return the indices of the angle, CL, CD and CM in a heading row.

    Headings in another language are accepted if the recognized ones settle their order.
    """
    filled = [index for index, cell in enumerate(cells) if cell.strip()]
    candidates = []
    for column, name in enumerate(_COLUMNS):
        matches = [index for index in filled if _column_named(cells[index]) == column]
        if column > 0:
            # A coefficient's bare name takes priority over a qualified one, as "CL" does over "CL error".
            matches = [index for index in matches if len(_words(cells[index])) == 1] or matches
        if len(matches) > 1:
            raise Refusal(f"both '{cells[matches[0]].strip()}' and '{cells[matches[1]].strip()}' could be {name}")
        candidates.append(matches)
    unrecognized = [index for index in filled if not any(_words(cells[index]) & words for words in _WORDS)]
    if not candidates[0] and len(unrecognized) == 1:
        candidates[0] = unrecognized
    if all(candidates):
        return [matches[0] for matches in candidates]
    in_standard_order = len(filled) == len(_COLUMNS) and all(
        matches == [index] or index in unrecognized for matches, index in zip(candidates, filled, strict=True)
    )
    if in_standard_order:
        return filled
    raise Refusal(f"none of its headings names {_COLUMNS[candidates.index([])]}")


def _is_too_steep_for_degrees(table: Array) -> bool:
    angles, lift = table[:, 0], table[:, 1]
    return bool(np.abs(angles).max() < _MAX_RADIANS and np.ptp(lift) > _MAX_LIFT_SLOPE * np.ptp(angles))


def _number(cell: str) -> float | None:
    try:
        value = float(cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip("°"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
