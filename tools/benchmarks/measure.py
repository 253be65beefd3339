"""Time and peak memory, and the rows that report them."""

import ctypes
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak, over what was in use before

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))


@dataclass(frozen=True)
class Row:
    work: str
    cost: Cost
    baseline: str = ""
    theirs: Cost | None = None
    goal: float | None = None  # the least that the baseline's time over ours may be

    def __str__(self) -> str:
        cells = [self.work, *_cells(self.cost), self.baseline, *(_cells(self.theirs) if self.theirs else ("", ""))]
        ratio = self.theirs.seconds / self.cost.seconds if self.theirs else 0
        verdict = f"{self.goal:.3g}, {'met' if ratio >= self.goal else 'MISSED'}" if self.goal else ""
        return "| " + " | ".join([*cells, f"{ratio:.3g}" if ratio else "", verdict]) + " |"


HEADER = "| Work | ms | Peak MB | Baseline | ms | Peak MB | Times faster | Goal |\n" + "|---" * 8 + "|"
Rows = Iterator[Row]


def _cells(cost: Cost) -> tuple[str, str]:
    milliseconds = 1e3 * cost.seconds
    return f"{milliseconds:,.0f}" if milliseconds >= 100 else f"{milliseconds:.3g}", f"{cost.megabytes:,.0f}"


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measured(work: Callable[[], object], repeats: int = 1, before: Callable[[], object] = lambda: None) -> Cost:
    """Return the median time and the highest peak. `before` changes the input for each repeat, and is not timed."""
    return side_by_side([(before, work)], repeats)[0]


def side_by_side(pairs: list[tuple[Callable[[], object], Callable[[], object]]], repeats: int) -> list[Cost]:
    """Measure each (before, work) in turn, again and again, so that a busy moment slows all alike."""
    costs: list[list[Cost]] = [[] for _ in pairs]
    for _ in range(repeats):
        for (before, work), own in zip(pairs, costs, strict=True):
            before()
            if repeats == 1:
                ctypes.CDLL(None).malloc_trim(0)  # or memory that was freed would hide the peak
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            used, began = _megabytes("VmRSS"), time.perf_counter()
            work()
            own.append(Cost(time.perf_counter() - began, _megabytes("VmHWM") - used))
    return [typical(own) for own in costs]


def typical(costs: Sequence[Cost]) -> Cost:
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
