"""Matches a character to its path and bakes the result into a new action."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...core import quaternions as quat
from ...core.errors import Refusal
from ...core.walk.database import Database
from ...core.walk.walker import walk
from .. import scene, versions
from . import actions, databases, paths, rigs

# Beyond this ratio to the nearest gait, strides and tempo look wrong.
_PACE_STRETCH = 1.45


@dataclass(frozen=True)
class Baked:
    action: bpy.types.Action
    remarks: list[str]


def match_path(context: bpy.types.Context, rig: bpy.types.Object) -> Baked:
    character = rig.arcstride_character
    if not character.path:
        raise Refusal(f"'{rig.name}' has no path; draw one or pick a curve")
    splines = paths.read_splines(context, character.path)
    database = databases.current(rig)
    points, left_out = paths.joined_strokes(splines, gap=database.scale)
    _, turn, _ = rigs.stance(rig)
    result = walk(database, points, character.speed, scene.frame_rate(context.scene), _ball_height(database))

    unturn = quat.about(2, -turn)
    motion = result.motion.transformed(unturn, shift=-quat.rotate(unturn, np.array(rig.matrix_world.translation)))
    frames = character.start_frame + np.arange(motion.frames)
    action = actions.write_motion(rig, motion, f"{rig.name} Walk", frames, complete=database.body.hips)
    _play(rig, action)
    remarks = []
    if left_out:
        remarks.append(f"The path has {left_out} separate stroke(s) that the walk leaves out")
    if not 1 / _PACE_STRETCH < character.speed / result.gait < _PACE_STRETCH:
        remarks.append(
            f"The nearest pace in the clips is {result.gait:.2g}, so the walk is stretched to reach "
            f"{character.speed:.2g}; add a clip at that speed"
        )
    return Baked(action, remarks)


def _ball_height(database: Database) -> float:
    """A character modelled standing on its origin shows how high the ball of its foot belongs."""
    skeleton, leg = database.clips[0].motion.skeleton, database.body.legs[0]
    height = float(skeleton.rest.point(leg.ankle, leg.ball(skeleton))[0, 2])
    return database.scale * (max(height, 0) if -0.01 < height < 0.2 else 0.02)


def _play(rig: bpy.types.Object, action: bpy.types.Action) -> None:
    previous = rig.animation_data and rig.animation_data.action
    if previous:
        # Blender drops an unused action on saving, and this one may be hours of work.
        previous.use_fake_user = True
    versions.assign_action(rig, action)
