"""Converts Blender data to the core's plain values, and the core's results back to keys."""

from collections.abc import Generator
from typing import TypeVar

from ..core.errors import Refusal

__all__ = ["Job", "Refusal", "finish"]

_Result = TypeVar("_Result")
# Long work as a generator. It yields its progress (0 to 1) and a status text, and closing it cancels it.
Job = Generator[tuple[float, str], None, _Result]


def finish(job: Generator[object, None, _Result]) -> _Result:
    """Run a job to its end, and return its result."""
    while True:
        try:
            next(job)
        except StopIteration as done:
            return done.value
