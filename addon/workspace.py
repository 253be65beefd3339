"""Prepares a scene for a prediction or a bake, and restores it afterwards."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import bpy

from . import Refusal, simulations, unhiding


def require_scipy() -> None:
    if not find_spec("scipy"):
        raise Refusal("this copy of Arcstride lacks scipy; install the zip that is built for your platform instead")


@contextmanager
def prepared(context: bpy.types.Context, subjects: Iterable[bpy.types.Object]) -> Iterator[None]:
    """Have Blender evaluate these launchers and characters even if hidden, and protect the simulations' caches."""
    require_scipy()
    with unhiding.evaluated(context, subjects), simulations.caches_kept(context):
        yield
