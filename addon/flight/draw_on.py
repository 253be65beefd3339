"""Keys a line's tube so that it grows behind the projectile."""

import bpy
import numpy as np

from .. import key_tables, keys, ownership, stack, versions
from .predictions import Prediction

_END = "bevel_factor_end"
_CHECKSUM = "arcstride_draw_on"  # on the curve: a checksum of the keys that the add-on gave it
_KEY_STEP = 0.5  # frames


def update(curve: bpy.types.Curve, prediction: Prediction | None) -> None:
    """Key the tube's end to keep pace with a flight, or for None remove those keys. The artist's own keys stay."""
    data = curve.animation_data
    action = data and data.action
    if action and (action.library or versions.is_shared(action, curve)):
        return
    old = next((each for each in versions.played_curves(data) if each.data_path == _END), None) if action else None
    if old and curve.get(_CHECKSUM) == _checksum(old):
        versions.played_curves(data).remove(old)
        curve.bevel_factor_end = 1
    elif old or _END in stack.keyed_paths(curve) | stack.driven_paths(curve):
        return
    if prediction:
        _write_keys(curve, action or _new_action(curve), prediction)
    elif old and not versions.played_curves(data) and ownership.is_ours(action, "name", "additions"):
        bpy.data.actions.remove(action)


def adopt(curve: bpy.types.Curve) -> None:
    """Claim the keys that Draw On made, in a file that has no ownership stamps."""
    data = curve.animation_data
    if data and data.action and _CHECKSUM in data.action and (end := versions.played_curves(data).find(_END)):
        curve[_CHECKSUM] = _checksum(end)
        if len(versions.played_curves(data)) == 1:
            ownership.adopt(data.action, data.action.name)


def _new_action(curve: bpy.types.Curve) -> bpy.types.Action:
    action = bpy.data.actions.new(f"{curve.name} Draw On")
    versions.assign_action(curve, action)
    ownership.claim(action)
    return action


def _write_keys(curve: bpy.types.Curve, action: bpy.types.Action, prediction: Prediction) -> None:
    clock, times = prediction.request.clock, prediction.times
    frames = np.arange(clock.start, clock.frame(times[-1]) + 1, _KEY_STEP)
    factors = np.interp(clock.time(frames), times, np.linspace(0, 1, len(times)))
    fcurves = versions.writable_curves(action, curve)
    keys.write(fcurves, _END, "", frames, factors[:, None])
    curve[_CHECKSUM] = _checksum(fcurves.find(_END))
    if len(fcurves) == 1 and ownership.is_made(action):
        ownership.claim(action, "content")


def _checksum(fcurve: bpy.types.FCurve) -> str:
    return f"{key_tables.marks(keys.read_table(fcurve)).sum()} {len(fcurve.modifiers)} {fcurve.mute}"
