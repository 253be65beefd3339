"""Arcstride: throws, disc flights and motion-matched walks."""

import atexit

import addon_utils
import bpy

from . import operators, panels
from .addon import caches, live, settings

_PARTS = (settings, caches, live, operators, panels)


def register() -> None:
    for part in _PARTS:
        part.register()
    if not bpy.app.binary_path:
        # As a Python module, Blender 4 hangs at exit while anything is still registered.
        atexit.register(_disable)


def unregister() -> None:
    atexit.unregister(_disable)
    for part in reversed(_PARTS):
        part.unregister()


def _disable() -> None:
    addon_utils.disable(__name__)
