"""Reads the actions that a walk is joined to: its entry, its exit, and those of its waypoints."""

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.locomotion.joins import JOIN_TIME
from ...core.locomotion.request import Gesture, Joins
from ...core.matching.database import Database
from ...core.math.vectors import Array
from ...core.rig.retarget.fingers import RelaxedHands
from ...core.rig.skeleton import Motion
from . import actions, bodies, rigs, sampling


def read(rig: bpy.types.Object, database: Database, fps: float) -> Joins:
    character = rig.arcstride_character
    has_ends = not character.loop
    waiting = character.delay if has_ends and character.starts_standing else 0
    if not (character.entry or character.exit or any(waypoint.action for waypoint in character.waypoints)):
        return Joins(entry_frames=waiting)
    skeleton = bodies.in_armature_space(rig, database.clips[0].motion.skeleton)

    def sampled(action: bpy.types.Action, frames: Array | None = None) -> Motion:
        if not actions.animated_bones(action, rig):
            raise Refusal(f"'{action.name}' animates no bone of '{rig.name}'")
        return sampling.read_motion(rig, skeleton, action, fps, fps, frames).transformed(scale=1 / database.scale)

    def on_the_floor(action: bpy.types.Action) -> Motion:
        """Measure heights from the ball of a planted foot, as the walk does."""
        motion = sampled(action)
        lowest = min(leg.ball_positions(motion)[0, 2] for leg in database.body.legs)
        return motion.transformed(shift=np.array([0, 0, -lowest]))

    gestures, relaxed = [], RelaxedHands(database.clips[0].motion.skeleton, database.body)
    for index, waypoint in enumerate(character.waypoints):
        if not waypoint.action:
            continue
        if waypoint.mask and waypoint.mask not in skeleton.names:
            raise Refusal(
                f"a waypoint plays its action from the bone '{waypoint.mask}', which '{rig.name}' does not have"
            )
        mask = skeleton.names.index(waypoint.mask) if waypoint.mask else None
        gestures.append(Gesture(index, relaxed(on_the_floor(waypoint.action)), mask))

    entry, entry_frames = None, waiting
    if character.entry and has_ends:
        entry_frames = max(character.first_frame - int(np.floor(character.entry.frame_range[0])), 0)
        frames = character.first_frame + np.arange(-entry_frames, JOIN_TIME * fps + 1.0)
        entry = rigs.into_world(rig, sampled(character.entry, frames), database.scale)
    leaving = on_the_floor(character.exit) if character.exit and has_ends else None
    return Joins(entry, entry_frames, leaving, tuple(gestures))
