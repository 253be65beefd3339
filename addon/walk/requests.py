"""Reads a character's settings and its scene into a route, and the actions to join it to."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.locomotion.ground import Ground
from ...core.locomotion.joins import JOIN_TIME, Joins
from ...core.locomotion.path import lengths_along, trace
from ...core.locomotion.request import WalkRequest, Waypoint
from ...core.locomotion.timing import timing
from ...core.locomotion.trajectory import Trajectory, schedule
from ...core.locomotion.walker import Walk, perform
from ...core.matching.costs import Costs, Matching
from ...core.matching.database import Database
from ...core.matching.gaits import ClipSpeeds
from ...core.matching.styles import ChooserRule
from ...core.math import vectors as vec
from ...core.math.resampling import interpolated
from ...core.math.vectors import Array
from ...core.rig.body import heading
from ...core.rig.skeleton import Motion
from .. import keys, scene, stack, tracks
from ..colliders import collider_set, ground
from ..colliders.meshes import box_around
from ..settings import fields
from . import actions, databases, paths, rigs
from .anchors import Anchor, Drawn

_BESIDE_THE_PATH = 0.05  # m; an entry that stands farther than this from the start walks over to it
_FEWEST_BONES = 7  # hips, and two legs
_SETTING_OUT = 0.3  # m of a path that show which way it begins


@dataclass(frozen=True, eq=False)
class Brief:
    """At adult size, with heights raised so that the floor is where a planted ball of the foot belongs."""

    database: Database  # of the user's own clips
    trajectory: Trajectory
    matching: Matching
    ground: Ground | None
    joins: Joins
    standing: tuple[bool, bool]
    fps: float
    lift: float
    remarks: list[str]
    drawn: Drawn
    anchors: list[Anchor]
    cast: int  # a checksum of which clips there are, with their tags and databases
    animated: dict[int, bool]  # the scene's objects that change with time, if a parent makes that matter

    def perform(self, costs: Costs, rows: Array) -> Walk:
        return perform(
            costs.database, costs.trajectory, rows, self.matching.blend, self.fps, self.ground, self.matching.warps
        )


def read(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    database: Database,
    speeds: ClipSpeeds | None = None,
    shared: databases.Shared | None = None,
) -> Brief:
    character, fps = rig.arcstride_character, scene.frame_rate(context.scene)
    check(rig)
    size, lift, joins = database.scale, _ball_height(database), _joins(rig, database, fps)
    if character.path.type == "CURVE":
        (rows, left_out), times = _drawn(context, rig, size, shared or databases.Shared()), None
    else:
        rows, left_out = np.c_[(track := _followed(context, character)), np.ones(len(track))], 0
        times = np.arange(len(rows)) / fps
    remarks = [f"The path has {left_out} separate stroke(s) that the walk leaves out"] * bool(left_out)
    drawn = Drawn.of(character, rows[:, :3])
    points, first_heading = rows[:, :3] / size + [0, 0, lift], None
    if joins.entry and not character.loop:
        stands = joins.entry.pick(np.array([joins.entry_frames]))
        first_heading, place = float(heading(stands, database.body.legs)[0]), stands.world(database.body.hips)[0][0, :2]
        if times is None and vec.length(place - points[0, :2]) > _BESIDE_THE_PATH:
            points, rows = np.r_[[[*place, points[0, 2]]], points], np.r_[rows[:1], rows]
    if character.walks_in and times is None:
        points, rows = np.r_[[_behind(character, points, size, fps)], points], np.r_[rows[:1], rows]

    listed = databases.clips_in_use(rig)
    direction = WalkRequest(
        points=points,
        speed=character.speed * character.pace_factor / size,
        paces=rows[:, 3] if character.pace == "RADIUS" else None,
        times=times,
        duration=(character.arrival_frame - character.first_frame) / fps if character.pace == "ARRIVAL" else None,
        starts_standing=character.starts_standing,
        stops_standing=character.stops_standing,
        loop=character.loop and times is None,
        smoothing=character.smoothing,
        facing=_facing(context, character, size, fps),
        first_heading=first_heading,
        warps=character.warp,
        tags=tuple(frozenset(tag.strip().casefold() for tag in clip.tags.split(",") if tag.strip()) for clip in listed),
        rules=tuple(_rule(rig, row, listed, size, fps) for row in character.chooser),
    )
    matching = _matching(character)
    floor = _ground(context, rig, direction, size, lift) if character.use_ground else None
    line, anchors = trace(direction, floor), drawn.anchors(character, size)
    places = drawn.along(line, anchors[: len(character.waypoints)])
    marked = zip(character.waypoints, line.share(places).clip(0, 1).tolist(), strict=True)
    direction = replace(direction, waypoints=tuple(_waypoint(character, *pair, size, fps) for pair in marked))
    if character.walks_in:
        # The tag that holds from the path's start holds on the way to it too.
        opening = (
            own for own, waypoint in zip(direction.waypoints, character.waypoints, strict=True) if not waypoint.place
        )
        direction = replace(
            direction, waypoints=(*direction.waypoints, *(Waypoint(0.0, tag=own.tag) for own in opening))
        )
    trajectory = schedule(database, line, timing(line, direction), direction, fps, matching.step, speeds or {})
    standing = (character.starts_standing, character.stops_standing and not direction.loop)
    cast = zlib.crc32(
        repr(
            [(clip.key, sorted(tags), clip.database) for clip, tags in zip(listed, direction.tags, strict=True)]
        ).encode()
    )
    animated = _survey(context).animated if rig.parent or character.path.parent else {}
    return Brief(
        database, trajectory, matching, floor, joins, standing, fps, lift, remarks, drawn, anchors, cast, animated
    )


def check(rig: bpy.types.Object) -> None:
    character = rig.arcstride_character
    if not character.path:
        raise Refusal(f"'{rig.name}' has no path; draw one or pick a curve")
    for group in (character, *character.waypoints, *character.chooser):
        fields.require_finite(group, "walk")


def _drawn(
    context: bpy.types.Context, rig: bpy.types.Object, size: float, shared: databases.Shared
) -> tuple[Array, int]:
    """Return rows of x, y, z and radius along the character's curve, and how many strokes are left out."""
    return paths.walked(rig, shared.splines(context, rig.arcstride_character.path), gap=size)


def _behind(character: Any, points: Array, size: float, fps: float) -> Array:
    """Return the place from which a straight walk reaches the path's start as the character's delay ends."""
    lengths = lengths_along(points)
    speed = character.speed * character.pace_factor / size
    if character.pace == "ARRIVAL":
        speed = lengths[-1] * fps / max(character.arrival_frame - character.start_frame - character.delay, 1)
    way = vec.unit((interpolated(_SETTING_OUT, lengths, points) - points[0]) * [1, 1, 0])
    return points[0] - way * speed * character.delay / fps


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
        quick=bool(character.variety),
    )


def _ball_height(database: Database) -> float:
    """A character modelled standing on its origin shows how high the ball of its foot belongs."""
    skeleton, leg = database.indexed[0].motion.skeleton, database.body.legs[0]
    height = float(leg.track(skeleton.rest)[0, 2])
    return max(height, 0) if -0.01 < height < 0.2 else 0.02


def _survey(context: bpy.types.Context) -> collider_set.ColliderSet:
    return collider_set.current(context, scene.metres_per_unit(context.scene))


def _ground(
    context: bpy.types.Context, rig: bpy.types.Object, direction: WalkRequest, size: float, lift: float
) -> Ground | None:
    character, seen, points = rig.arcstride_character, _survey(context), direction.points
    seconds = direction.duration or lengths_along(points)[-1] / direction.speed
    seconds = (
        direction.times[-1] if direction.times is not None else seconds + sum(each.wait for each in character.waypoints)
    )
    if not np.isfinite(seconds):
        return None  # such a path is refused once it is traced
    last = min(character.first_frame + seconds * scene.frame_rate(context.scene), scene.LAST_FRAME)
    extent = ground.Extent(box_around(points) * size * seen.unit, character.first_frame, last)
    # Characters, and whatever they wear or carry, are never ground. A set that is rigged is no character.
    people = seen.kin.family(item for item in context.scene.objects if item == rig or _is_character(item, seen))
    still = ground.of_scene(context, seen, character.ground, people, extent)
    return ground.SceneGround(still, size * seen.unit, lift) if still else None


def _is_character(item: bpy.types.Object, seen: collider_set.ColliderSet) -> bool:
    if item.type != "ARMATURE":
        return False
    own = item.arcstride_character
    is_set_up = bool(own.format or own.path or own.library)
    return is_set_up or (item.session_uid in seen.kin.skinned and len(item.data.bones) >= _FEWEST_BONES)


def _track(context: bpy.types.Context, item: bpy.types.Object, frames: Array) -> Array:
    moves = item.session_uid in _survey(context).animated
    return tracks.world_matrices(context, item, "", frames, moves)[:, :3, 3]


def _followed(context: bpy.types.Context, character: Any) -> Array:
    """Return an object's places, from the start to the arrival frame, or else until it stops for good."""
    timed = character.pace == "ARRIVAL"
    action = character.path.animation_data and character.path.animation_data.action
    last = (
        character.arrival_frame
        if timed
        else max(scene.frame_range(context.scene)[1], action.frame_range[1] if action else 0)
    )
    if not 2 < last - character.first_frame < 200_000:
        raise Refusal(f"there are no frames, or too many, in which to follow '{character.path.name}'")
    track = _track(context, character.path, np.arange(character.first_frame, last + 1.0))
    moving = np.flatnonzero(np.diff(track, axis=0).any(axis=1))
    if not len(moving):
        raise Refusal(f"the path '{character.path.name}' is neither a curve nor an object that moves")
    settle = round(scene.frame_rate(context.scene)) * character.stops_standing
    return track if timed else track[np.minimum(np.arange(moving[-1] + 2 + settle), len(track) - 1)]


def _facing(
    context: bpy.types.Context, character: Any, size: float, fps: float
) -> Callable[[Array, Array], Array] | None:
    if character.facing == "PATH":
        return None
    if character.facing == "DIRECTION":
        return lambda times, _: np.full(len(times), character.facing_angle)
    if not character.facing_object:
        raise Refusal("the character is to face an object, but none is chosen")

    def toward(times: Array, places: Array) -> Array:
        seconds = np.arange(0, times[-1] + 0.2, 0.2)
        track = _track(context, character.facing_object, character.first_frame + seconds * fps) / size
        return np.arctan2(*(np.interp(times, seconds, track[:, axis]) - places[:, axis] for axis in (1, 0)))

    return toward


def _waypoint(character: Any, waypoint: Any, place: float, size: float, fps: float) -> Waypoint:
    whole = waypoint.action and not waypoint.mask
    playing = float(np.ptp(waypoint.action.frame_range[:])) / fps + 2 * JOIN_TIME + 0.3 if whole else 0.0
    return Waypoint(
        place,
        (waypoint.frame - character.first_frame) / fps if waypoint.use_frame else None,
        max(waypoint.wait, playing),
        waypoint.speed / size or None,
        waypoint.tag.strip().casefold() if waypoint.use_tag else None,
    )


def _rule(rig: bpy.types.Object, row: Any, listed: list[Any], size: float, fps: float) -> ChooserRule:
    if not any(clip.database == row.database for clip in listed):
        raise Refusal(f"the chooser picks the database '{row.database}', which has no clips in use")
    if row.custom and not isinstance(rig.get(row.custom), int | float):
        raise Refusal(f"the chooser reads the property '{row.custom}', which '{rig.name}' does not have as a number")

    def holds(times: Array) -> Array:
        path = f'["{bpy.utils.escape_identifier(row.custom)}"]'
        keyed = (curve for layer in reversed(stack.layers(rig)) for curve in layer.curves if curve.data_path == path)
        curve = next(keyed, None)
        values = (
            keys.sample(curve, rig.arcstride_character.first_frame + times * fps)
            if curve
            else np.full(len(times), rig[row.custom])
        )
        return (values >= row.least) & (values <= row.most)

    clips = frozenset(index for index, clip in enumerate(listed) if clip.database in ("", row.database))
    speeds = (row.slowest / size, row.fastest / size or np.inf)
    return ChooserRule(clips, speeds, row.tag.strip().casefold(), holds if row.custom else None)


def _joins(rig: bpy.types.Object, database: Database, fps: float) -> Joins:
    character = rig.arcstride_character
    before = character.delay * (character.starts_standing and not character.loop)
    if not (character.entry or character.exit or any(waypoint.action for waypoint in character.waypoints)):
        return Joins(entry_frames=before)
    skeleton = rigs.read_figure(rig).skeleton

    def played(action: bpy.types.Action, frames: Array | None = None) -> Motion:
        if not actions.animated_bones(action, rig):
            raise Refusal(f"'{action.name}' animates no bone of '{rig.name}'")
        return actions.read_motion(rig, skeleton, action, fps, fps, frames).transformed(scale=1 / database.scale)

    def on_the_floor(action: bpy.types.Action) -> Motion:
        """Measured from the height of a planted ball of the foot, as the walk is."""
        motion = played(action)
        lowest = min(leg.track(motion)[0, 2] for leg in database.body.legs)
        return motion.transformed(shift=np.array([0, 0, -lowest]))

    gestures = []
    for index, waypoint in enumerate(character.waypoints):
        if waypoint.action and waypoint.mask and waypoint.mask not in skeleton.names:
            raise Refusal(
                f"a waypoint plays its action from the bone '{waypoint.mask}', which '{rig.name}' does not have"
            )
        if waypoint.action:
            gestures.append(
                (index, on_the_floor(waypoint.action), skeleton.names.index(waypoint.mask) if waypoint.mask else None)
            )
    entry = None
    if character.entry and not character.loop:
        before = max(character.first_frame - int(np.floor(character.entry.frame_range[0])), 0)
        entry = played(character.entry, character.first_frame + np.arange(-before, JOIN_TIME * fps + 1.0))
        entry = rigs.into_world(rig, entry, database.scale)
    return Joins(
        entry, before, on_the_floor(character.exit) if character.exit and not character.loop else None, tuple(gestures)
    )
