"""Reads a disc's coefficients from a table, as spreadsheets save it."""

import csv
import math
import re

import numpy as np

from ..errors import Refusal
from ..math.vectors import Array

MOST_CHARACTERS = 1_000_000
_COLUMNS = ("the angle of attack", "CL", "CD", "CM")
_DEGREES, _RADIANS = {"deg", "degree", "degrees", "grad", "°"}, {"rad", "radian", "radians"}
_WORDS = (
    {"alpha", "\N{GREEK SMALL LETTER ALPHA}", "aoa", "angle", "attack"},
    {"cl", "lift"},
    {"cd", "drag"},
    {"cm", "moment", "pitch", "pitching"},
)
_STEEPEST_LIFT = 0.3  # a degree; nearly three times that of an ideal wing


def read_table(text: str) -> tuple[Array, bool]:
    """Return rows of angle of attack in degrees, CL, CD and CM, in order of angle; and whether it was in radians."""
    if len(text) > MOST_CHARACTERS:
        raise Refusal("it is larger than 1 MB")
    if "\0" in text:
        raise Refusal("it is not UTF-8 text; save it again as CSV in UTF-8")
    lines = text.splitlines()
    separator = max(";\t,", key=lambda mark: sum(line.count(mark) >= 3 for line in lines))
    try:
        records = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise Refusal("it is not a CSV table") from error
    columns, unit_words, rows = [0, 1, 2, 3], set(), []
    for number, cells in enumerate(records, 1):
        if _is_heading(cells):
            columns = _columns(cells)
        values = [_number(cells[column]) if column < len(cells) else None for column in columns]
        if None not in values:
            rows.append(values)
        elif values[0] is not None or sum(value is not None for value in values) > 1:
            raise Refusal(f"line {number} does not have four numbers: the angle of attack, CL, CD and CM")
        elif not rows and len(cells) > max(columns):  # the unit may have a row of its own
            unit_words |= _words(cells[columns[0]])
    if len(rows) < 2:
        raise Refusal("it needs two or more rows of four columns: the angle of attack, CL, CD and CM")
    table = np.unique(np.array(rows), axis=0)
    if (repeats := np.flatnonzero(np.diff(table[:, 0]) == 0)).size:
        raise Refusal(f"the angle {table[repeats[0], 0]:g} has two different rows")
    in_radians = bool(unit_words & _RADIANS) or (not unit_words & _DEGREES and _is_too_steep_for_degrees(table))
    table[:, 0] *= 180 / math.pi if in_radians else 1
    if np.abs(table[:, 0]).max() > 180.1 or np.abs(table[:, 1:]).max() > 10 or table[:, 2].min() < 0:
        raise Refusal("its angles must be within 180 degrees, its coefficients under 10, and its drag not negative")
    return table, in_radians


def _words(cell: str) -> set[str]:
    joined = re.sub(r"(?<![a-z])c[_ ]\{?([ldm])(?![a-z])", r"c\1", cell.lower())
    return set(re.findall(r"[^\W_]+|°", joined))


def _meaning(cell: str) -> int | None:
    """Return which column a heading names. One that names two, as CL/CD does, is neither."""
    words = _words(cell)
    named = [column for column, own in enumerate(_WORDS) if words & own]
    if not named and words & (_DEGREES | _RADIANS):
        return 0
    return named[0] if len(named) == 1 else None


def _is_heading(cells: list[str]) -> bool:
    """A title may mention a coefficient too, but does not fill four cells."""
    filled = [cell for cell in cells if cell.strip()]
    return len(filled) >= 4 and all(_number(cell) is None for cell in filled) and any(map(_meaning, filled))


def _columns(cells: list[str]) -> list[int]:
    """Return where the angle, CL, CD and CM are. Headings in another language pass if the rest fix their order."""
    filled = [index for index, cell in enumerate(cells) if cell.strip()]
    found = [[index for index in filled if _meaning(cells[index]) == column] for column in range(4)]
    # A plain name counts before one that is qualified, as "CL" does before "CL error".
    plain = [[index for index in own if len(_words(cells[index])) == 1] for own in found]
    found = [found[0], *(bare or own for bare, own in zip(plain[1:], found[1:], strict=True))]
    for name, own in zip(_COLUMNS, found, strict=True):
        if len(own) > 1:
            raise Refusal(f"both '{cells[own[0]].strip()}' and '{cells[own[1]].strip()}' could be {name}")
    unnamed = [index for index in filled if not any(_words(cells[index]) & words for words in _WORDS)]
    if not found[0] and len(unnamed) == 1:
        found[0] = unnamed
    if all(found):
        return [own[0] for own in found]
    if len(filled) == 4 and all(own == [at] or at in unnamed for own, at in zip(found, filled, strict=True)):
        return filled
    raise Refusal(f"none of its headings names {_COLUMNS[found.index([])]}")


def _is_too_steep_for_degrees(table: Array) -> bool:
    return bool(np.abs(table[:, 0]).max() < 3.15 and np.ptp(table[:, 1]) > _STEEPEST_LIFT * np.ptp(table[:, 0]))


def _number(cell: str) -> float | None:
    try:
        value = float(cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-").rstrip("°"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
