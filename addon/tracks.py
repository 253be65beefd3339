"""What objects do on other frames. Each frame is read once, and kept until what it was read from changes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
import numpy as np

from ..core.errors import Refusal
from ..core.math.vectors import Array
from . import caches, timeline, versions


class Probe(NamedTuple):
    key: tuple  # the same for all probes that would read the same
    owners: set[int]
    read: Callable[[], Array]


@dataclass
class _Track:
    owners: set[int]
    values: dict[float, Array] = field(default_factory=dict)


def fill(context: bpy.types.Context, wanted: Iterable[tuple[Probe, Array]]) -> None:
    """Read all that is missing, in one pass over the frames."""
    context.view_layer.update()
    missing: dict[float, dict[tuple, tuple[_Track, Probe]]] = {}
    for probe, frames in wanted:
        track = caches.store.samples.setdefault(probe.key, _Track(probe.owners))
        for frame in set(frames.tolist()).difference(track.values):
            missing.setdefault(frame, {})[probe.key] = track, probe

    def read(frame: float) -> None:
        for track, probe in missing[frame].values():
            track.values[frame] = probe.read()

    timeline.over_frames(context, missing, read)


def sampled(context: bpy.types.Context, probe: Probe, frames: Array) -> Array:
    if probe.key not in caches.store.samples or not caches.store.samples[probe.key].values.keys() >= set(
        frames.tolist()
    ):
        fill(context, [(probe, frames)])
    values = caches.store.samples[probe.key].values
    return np.array([values[frame] for frame in frames.tolist()])


def _parenting(item: bpy.types.Object) -> tuple:
    inverse = tuple(row[:] for row in item.matrix_parent_inverse)
    return item.parent and item.parent.session_uid, item.parent_type, item.parent_bone, item.parent_vertices[:], inverse


def parent_space(item: bpy.types.Object) -> Array:
    """Return the matrix from an object's own transform channels to the world, on the present frame."""
    if not (item.parent or item.constraints):
        return np.eye(4)
    own = np.array(item.matrix_basis, float)
    if np.linalg.det(own):
        return np.array(item.matrix_world, float) @ np.linalg.inv(own)
    # Scaled to nothing, it does not show what a bone or a constraint adds.
    return np.array(item.parent.matrix_world @ item.matrix_parent_inverse, float) if item.parent else np.eye(4)


def parent_probe(item: bpy.types.Object) -> Probe:
    source = item if item.constraints else item.parent
    return Probe(("parent", source.session_uid, _parenting(item)), {source.session_uid}, lambda: parent_space(item))


def world_probe(item: bpy.types.Object, bone: str = "") -> Probe:
    """Read an object's matrix; for a bone, the matrix at its middle."""
    if bone and (not item.pose or bone not in item.pose.bones):
        raise Refusal(f"'{item.name}' has no bone named '{bone}'")

    def now() -> Array:
        matrix = np.array(item.matrix_world, float)
        if not bone:
            return matrix
        posed = np.array(item.pose.bones[bone].matrix, float)
        posed[:3, 3] += posed[:3, 1] * item.pose.bones[bone].bone.length / 2
        return matrix @ posed

    data = item.animation_data
    if not item.arcstride_throw.is_launcher or item.constraints or (data and (data.drivers or data.nla_tracks)):
        return Probe(("world", item.session_uid, bone), {item.session_uid}, now)
    # A launcher changes with every setting, but its way only with these. A volley's all share it.
    action = data and data.action
    keyed = action and (action.session_uid, versions.slot_number(item))
    key = ("launcher", _parenting(item), keyed, tuple(row[:] for row in item.matrix_basis))
    return Probe(key, {block.session_uid for block in (item.parent, action) if block}, now)


def world_matrices(context: bpy.types.Context, item: bpy.types.Object, bone: str, frames: Array, moves: bool) -> Array:
    probe = world_probe(item, bone)
    return finite(
        item, sampled(context, probe, frames) if moves else np.broadcast_to(probe.read(), (len(frames), 4, 4))
    )


def finite(item: bpy.types.Object, values: Array) -> Array:
    if not np.isfinite(values).all():
        raise Refusal(f"the place, rotation or scale of '{item.name}' is not a finite number")
    return values
