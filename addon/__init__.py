"""Blender data to arrays and back."""

from collections.abc import Generator
from typing import Any, TypeVar

from ..core.errors import Refusal

__all__ = ["Job", "Refusal", "finish"]

_Result = TypeVar("_Result")
# Long work, which yields the share that is done and what it is doing. Closing it stops it.
Job = Generator[tuple[float, str], None, _Result]


def finish(job: Generator[Any, None, _Result]) -> _Result:
    """Run a long job to its end."""
    while True:
        try:
            next(job)
        except StopIteration as done:
            return done.value
