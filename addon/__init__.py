"""Blender data to arrays and back."""

from collections.abc import Generator
from typing import Any, TypeVar

from ..core.errors import Refusal

__all__ = ["Refusal", "finish"]

_Result = TypeVar("_Result")


def finish(job: Generator[Any, None, _Result]) -> _Result:
    """Run a long job, which yields its progress, to its end."""
    while True:
        try:
            next(job)
        except StopIteration as done:
            return done.value
