"""Reads a character's settings and its scene into a walk request."""

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.locomotion.ground import Ground
from ...core.locomotion.joins import wait_for
from ...core.locomotion.path import first_direction, lengths_along
from ...core.locomotion.request import Block, ChooserRule, ClipLabels, Samples, WalkRequest, Waypoint
from ...core.locomotion.stored_plan import StoredPlan
from ...core.locomotion.trajectory import sample_times
from ...core.matching.costs import Matching
from ...core.matching.database import Database
from ...core.math import vectors as vec
from ...core.math.vectors import Array
from ...core.rig.body import heading
from ...core.rig.sole import ball_height
from .. import keys, scene, stack, tracks
from ..colliders import collider_set
from ..settings import fields
from . import databases, flesh, grounds, joins, paths
from .anchors import Anchor, DrawnPath

_BESIDE_THE_PATH = 0.05  # m; an entry that stands farther than this from the path's start walks over to it
_FACING_INTERVAL = 0.2  # s between the samples of an object to face
_MOST_FOLLOWED_FRAMES = 200_000


@dataclass(frozen=True, eq=False)
class WalkInput:
    """All that is read from Blender for one walk. The first four go to the core, and the rest to the bake."""

    request: WalkRequest
    database: Database
    ground: Ground | None
    stored_plan: StoredPlan | None
    drawn: DrawnPath
    anchors: list[Anchor]
    animated: dict[int, bool]  # the scene's objects that change with time, if a parent makes that matter
    remarks: list[str]


def check(rig: bpy.types.Object) -> None:
    """Refuse settings that give no walk."""
    character = rig.arcstride_character
    if not character.path:
        raise Refusal(f"'{rig.name}' has no path; draw one or pick a curve")
    for group in (character, *character.waypoints, *character.chooser):
        fields.require_finite(group, "walk")


def read(
    context: bpy.types.Context, rig: bpy.types.Object, database: Database, shared: databases.ReadCache | None = None
) -> WalkInput:
    check(rig)
    character, fps, scale = rig.arcstride_character, scene.frame_rate(context.scene), database.scale
    own_joins = joins.read(rig, database, fps)
    is_curve, remarks = character.path.type == "CURVE", database.remarks
    if is_curve:
        splines = (shared or databases.ReadCache()).splines(context, character.path)
        rows, left_out = paths.followed_line(rig, splines, gap=scale)
        points, radii = rows[:, :3], rows[:, 3]
        if left_out:
            remarks.append(f"The path has {left_out} separate stroke(s) that the walk leaves out")
    else:
        points, radii = _followed_positions(context, character), None

    drawn = DrawnPath.of(character, points)
    anchors = drawn.anchors(character, scale)
    places = [anchor.place for anchor in anchors]
    waypoint_places, block_ends = places[: len(character.waypoints)], places[len(character.waypoints) :]
    waypoints = zip(character.waypoints, waypoint_places, strict=True)
    blocks = zip(character.blocks, block_ends[::2], block_ends[1::2], strict=True)
    listed = databases.clips_in(rig, database)
    measured = flesh.of(rig, database, shared.flesh if shared else None)
    request = WalkRequest(
        points=points / scale + [0, 0, ball_height(measured.soles)],
        speed=character.speed * character.pace_factor / scale,
        fps=fps,
        first_frame=character.first_frame,
        soles=measured.soles,
        strands=measured.strands,
        flanks=measured.flanks,
        smoothing=character.smoothing,
        loop=character.loop and is_curve,
        speed_factors=radii if character.pace == "RADIUS" else None,
        point_times=None if is_curve else np.arange(len(points)) / fps,
        duration=(character.arrival_frame - character.first_frame) / fps if character.pace == "ARRIVAL" else None,
        starts_standing=character.starts_standing,
        stops_standing=character.stops_standing,
        waypoints=tuple(_waypoint(character, waypoint, place, scale, fps) for waypoint, place in waypoints),
        blocks=tuple(Block(block.clip, start, end) for block, start, end in blocks),
        facing=character.facing_angle if character.facing == "DIRECTION" else None,
        lean=character.lean,
        clips=tuple(ClipLabels(clip.key, _tags(clip), clip.database) for clip in listed),
        rules=tuple(_rule(rig, row, listed, scale) for row in character.chooser),
        matching=_matching(character),
        joins=own_joins,
    )
    request = _with_approach(request, character, database)
    ground = grounds.under(context, rig, request, scale) if character.use_ground else None
    request = _with_samples(context, rig, request, database, ground)

    animated = _animated(context) if rig.parent or character.path.parent else {}
    stored_plan = StoredPlan.from_json(character.plan) if character.plan else None
    return WalkInput(request, database, ground, stored_plan, drawn, anchors, animated, remarks)


def _matching(character: Any) -> Matching:
    return Matching(
        reactive=character.method == "REACTIVE",
        responsiveness=character.responsiveness,
        interval=character.search_interval,
        continuing=character.continuing,
        sample_rate=character.sample_rate,
        blend=character.blend_time,
        seed=character.variety or character.seed,
        warps=character.warp,
        quick=bool(character.variety),  # only a crowd's members have a variety
    )


def _tag(text: str) -> str:
    return text.strip().casefold()


def _tags(clip: Any) -> frozenset[str]:
    return frozenset(filter(None, map(_tag, clip.tags.split(","))))


def _waypoint(character: Any, waypoint: Any, place: float, scale: float, fps: float) -> Waypoint:
    wait = waypoint.wait
    if waypoint.action and not waypoint.mask:
        wait = max(wait, wait_for(float(np.ptp(waypoint.action.frame_range[:])) / fps))
    return Waypoint(
        place=place,
        time=(waypoint.frame - character.first_frame) / fps if waypoint.use_frame else None,
        wait=wait,
        speed=waypoint.speed / scale or None,
        tag=_tag(waypoint.tag) if waypoint.use_tag else None,
    )


def _rule(rig: bpy.types.Object, row: Any, listed: list[Any], scale: float) -> ChooserRule:
    if not any(clip.database == row.database for clip in listed):
        raise Refusal(f"the chooser picks the database '{row.database}', which has no clips in use")
    if row.custom and not isinstance(rig.get(row.custom), int | float):
        raise Refusal(f"the chooser reads the property '{row.custom}', which '{rig.name}' does not have as a number")
    return ChooserRule(
        clips=frozenset(index for index, clip in enumerate(listed) if clip.database in ("", row.database)),
        speeds=(row.slowest / scale, row.fastest / scale or np.inf),
        tag=_tag(row.tag),
        limits=(row.least, row.most),
    )


def _with_approach(request: WalkRequest, character: Any, database: Database) -> WalkRequest:
    """Have the walk begin where its entry stands; or, for a delayed character in stride, behind the path's start."""
    start, is_drawn = request.points[0], request.point_times is None
    if entry := request.joins.entry:
        pose = entry.pick(np.array([request.joins.entry_frames]))
        position = pose.world(database.body.hips)[0][0, :2]
        walks_over = is_drawn and vec.length(position - start[:2]) > _BESIDE_THE_PATH
        approach = np.r_[position, start[2]] if walks_over else None
        return replace(request, first_heading=float(heading(pose, database.body.legs)[0]), approach=approach)
    if not (character.walks_in and is_drawn):
        return request
    speed = request.speed
    if character.pace == "ARRIVAL":
        frames = max(character.arrival_frame - character.start_frame - character.delay, 1)
        speed = lengths_along(request.points)[-1] * request.fps / frames
    behind = start - first_direction(request.points) * speed * character.delay / request.fps
    return replace(request, approach=behind, approach_has_tag=True)


def _with_samples(
    context: bpy.types.Context, rig: bpy.types.Object, request: WalkRequest, database: Database, ground: Ground | None
) -> WalkRequest:
    """Add what changes with time: the object to face, and the chooser's custom properties."""
    character = rig.arcstride_character
    faces_object = character.facing == "OBJECT"
    if faces_object and not character.facing_object:
        raise Refusal("the character is to face an object, but none is chosen")
    if not (faces_object or any(row.custom for row in character.chooser)):
        return request
    times = sample_times(request, database.body.gait, ground)
    if faces_object:
        seconds = np.arange(0, times[-1] + _FACING_INTERVAL, _FACING_INTERVAL)
        positions = _positions(context, character.facing_object, request.first_frame + seconds * request.fps)
        request = replace(request, facing=Samples(seconds, positions[:, :2] / database.scale))
    frames = request.first_frame + times * request.fps
    rules = (
        replace(rule, custom=Samples(times, _custom_values(rig, row.custom, frames)[:, None])) if row.custom else rule
        for rule, row in zip(request.rules, character.chooser, strict=True)
    )
    return replace(request, rules=tuple(rules))


def _custom_values(rig: bpy.types.Object, name: str, frames: Array) -> Array:
    path = f'["{bpy.utils.escape_identifier(name)}"]'
    curves = (curve for layer in reversed(stack.layers(rig)) for curve in layer.curves if curve.data_path == path)
    curve = next(curves, None)
    return keys.sample(curve, frames) if curve else np.full(len(frames), rig[name])


def _animated(context: bpy.types.Context) -> dict[int, bool]:
    return collider_set.current(context, scene.metres_per_unit(context.scene)).animated


def _positions(context: bpy.types.Context, item: bpy.types.Object, frames: Array) -> Array:
    return tracks.world_matrices(context, item, "", frames, item.session_uid in _animated(context))[:, :3, 3]


def _followed_positions(context: bpy.types.Context, character: Any) -> Array:
    """Return the path object's positions: up to the arrival frame, or else until it stops for good."""
    followed, is_timed = character.path, character.pace == "ARRIVAL"
    action = followed.animation_data and followed.animation_data.action
    last_key = action.frame_range[1] if action else 0
    last = character.arrival_frame if is_timed else max(scene.frame_range(context.scene)[1], last_key)
    if not 2 < last - character.first_frame < _MOST_FOLLOWED_FRAMES:
        raise Refusal(f"there are no frames, or too many, in which to follow '{followed.name}'")
    positions = _positions(context, followed, np.arange(character.first_frame, last + 1.0))
    moving = np.flatnonzero(np.diff(positions, axis=0).any(axis=1))
    if not len(moving):
        raise Refusal(f"the path '{followed.name}' is neither a curve nor an object that moves")
    if is_timed:
        return positions
    settling = round(scene.frame_rate(context.scene)) if character.stops_standing else 0  # one second
    return positions.take(np.arange(moving[-1] + 2 + settling), axis=0, mode="clip")
