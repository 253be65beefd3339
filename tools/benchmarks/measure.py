"""Time and peak memory, and the rows that report them."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

_BALLAST_BLOCK = 16 * 1024  # bytes; small enough that malloc takes it from the heap, and does not map new memory
_BALLAST_OVERSHOOT = 4  # MB of growth in the resident size that show that the freed memory is used up


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident size, less that before the work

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
    """Return the process's resident size ("VmRSS") or its peak ("VmHWM")."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _ballast() -> list[bytes]:
    """Return blocks that fill the memory which the process has freed but still holds.

    Work would otherwise reuse that memory, and its peak would not show in the resident size.
    """
    blocks, resident = [], _megabytes("VmRSS")
    while _megabytes("VmRSS") < resident + _BALLAST_OVERSHOOT:
        blocks += [b"x" * _BALLAST_BLOCK for _ in range(64)]
    return blocks


def _cost_of(work: Callable[[], object]) -> Cost:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    resident = _megabytes("VmRSS")
    began = time.perf_counter()
    work()
    return Cost(time.perf_counter() - began, _megabytes("VmHWM") - resident)


def measured(work: Callable[[], object], repeats: int = 1, before: Callable[[], object] = lambda: None) -> Cost:
    """Return the median time and the highest peak. `before` changes the input for each repeat, and is not timed."""
    return side_by_side([(before, work)], repeats)[0]


def side_by_side(pairs: list[tuple[Callable[[], object], Callable[[], object]]], repeats: int) -> list[Cost]:
    """Measure each (before, work) in turn, again and again, so that a busy moment slows all alike."""
    costs: list[list[Cost]] = [[] for _ in pairs]
    for _ in range(repeats):
        for (before, work), samples in zip(pairs, costs, strict=True):
            before()
            ballast = _ballast() if repeats == 1 else []
            samples.append(_cost_of(work))
            ballast.clear()
    return [typical(samples) for samples in costs]


def typical(costs: Sequence[Cost]) -> Cost:
    """Return the median time and the highest peak."""
    return Cost(median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
