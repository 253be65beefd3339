"""Keys the objects that a rig's IK constraints aim at. Each gets an action of its own, which plays with the walk."""

from collections.abc import Iterator
from dataclasses import replace

import bpy
import numpy as np

from ...core.math import quaternions as quat
from .. import caches, keys, spaces, stack, subjects, versions
from ..colliders.meshes import transformed
from . import constraints, output, replacement
from .layers import Placement
from .output import KeyedWalk, Output


def objects_of(rig: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the targets and poles of the rig's IK constraints that are objects, each once."""
    found = (each for link in constraints.links(rig) if link.kind == "IK" for each in link.object_targets)
    return list(dict.fromkeys(found))


def keyed(context: bpy.types.Context, walk: Output, placed: Placement) -> Iterator[KeyedWalk]:
    """Yield each target's walk, parents first. Each must be playing before the next is keyed, as the rig's must."""
    rig, frames = walk.keyed.item, walk.animation.frames.astype(float)
    moving = {*walk.targets, *([rig] if walk.moves_object else [])}
    for item in sorted(walk.targets, key=lambda each: (len(_lineage(each)), each.name)):
        subjects.require_editable(item)
        stack.leave_tweak_mode(item)
        animated = set(walk.animated) - {rig.session_uid}
        if any(each.parent in moving or (each.parent == rig and each.parent_type == "BONE") for each in _lineage(item)):
            animated.add(item.parent.session_uid)
            caches.forget_objects({item.parent.session_uid}, set())
        space = spaces.Space(context, spaces.TransformSources(item, animated), frames)
        space.require_invertible(frames[0], frames[-1])

        action = bpy.data.actions.new(f"{item.name} Walk")
        curves = versions.writable_curves(action)
        positions, rotations = walk.targets[item]
        if positions is not None:
            values = space.location_values(frames, transformed(positions[:, None], walk.object_matrices)[:, 0])
            keys.write(curves, space.location_path, keys.OBJECT_GROUP, frames, values)
        if rotations is not None:
            world = quat.multiply(spaces.rotations_of(walk.object_matrices), rotations)
            local = space.local_rotations_for(frames, np.broadcast_to(world, (len(frames), 4)))
            values = space.rotation_values(frames, local, space.current_rotation_values(frames[0]))
            keys.write(curves, space.rotation_path, keys.OBJECT_GROUP, frames, values)

        is_body = {curve.data_path for curve in curves}.__contains__
        replaces = replacement.of(item, rig, is_body, walk.keyed.span, str(walk.animation.path_checksum))
        output.complete(rig, action, walk.animation, replaces, is_body)
        yield replace(
            walk.keyed,
            item=item,
            action=action,
            replacement=replaces,
            is_body=is_body,
            is_held=placed.layer.extrapolation != "HOLD",
            is_strip=bool(placed.layer.track),
            until=placed.until,
        )


def _lineage(item: bpy.types.Object) -> list[bpy.types.Object]:
    return [item, *_lineage(item.parent)] if item.parent else [item]
