"""Tells whether stretches of a clip are as they were, without reading the millions of keys in between."""

import bpy
import numpy as np

from ...core.math.vectors import Array
from .. import keys, versions


class Watch:
    """Keeps the values of a capture's moving curves, which share their frames, and a fingerprint of the rest."""

    def __init__(self, action: bpy.types.Action, rig: bpy.types.Object) -> None:
        frames = [keys.in_place(curve).real for curve in versions.action_curves(action, rig)]
        self._frames = max(frames, key=len, default=np.zeros(0)).copy()
        self._rest, points = self._read(action, rig, slice(None))
        if np.diff(self._frames).max(initial=0) > keys.DENSE or (points.real != self._frames).any():
            self._frames = np.zeros(0)  # no capture, so every curve is read whole
            self._rest, points = self._read(action, rig, slice(None))
        self._values = points.imag.copy()

    def is_unedited(self, action: bpy.types.Action, rig: bpy.types.Object, shares: Array) -> bool:
        """Return whether the action is as it was at these shares of its length."""
        after = self._frames.searchsorted(np.interp(shares, (0, 1), action.frame_range[:]))
        chosen = np.flatnonzero(np.bincount(np.r_[after, after + 1])[1 : len(self._frames) + 1])
        rest, points = self._read(action, rig, chosen)
        return (
            rest == self._rest
            and np.array_equal(points.imag, self._values[:, chosen])
            and (points.real == self._frames[chosen]).all()
        )

    def _read(self, action: bpy.types.Action, rig: bpy.types.Object, chosen: Array | slice) -> tuple[int, Array]:
        picked = []

        def shape_of(curve: bpy.types.FCurve) -> Array | bytes:
            points = keys.in_place(curve)
            if not 0 < len(points) == len(self._frames) or curve.modifiers:
                return keys.shape_of(curve)
            picked.append(points[chosen])
            return b""

        rest = keys.fingerprint(action, rig, shape_of)
        return rest, np.array(picked, np.complex64).reshape(len(picked), len(self._frames[chosen]))
