"""Turns a request into a trajectory: where the character is, which way it faces and which clips suit, by frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..clips.segments import ROOT_SMOOTHING
from ..matching.database import Database
from ..matching.gaits import ANY_STEP, LONGEST_STEP, ClipSpeeds, Gait, gaits_along
from ..matching.query import Query
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, derivative
from ..math.resampling import blurred_through_ends
from ..math.runs import runs
from ..math.vectors import Array
from ..rig.body import ADULT_LEG
from ..rig.gait_profile import GaitProfile
from .chooser import styles_along, tags_along, with_blocks
from .facing import TURN_PAUSE, facing_offset, requested_facing, starting_from
from .ground import Ground
from .looping import Topology
from .path import Path, trace_path
from .request import Block, WalkRequest
from .slopes import stride_scales, treads_per_step
from .timing import Timing, time_path

_AT_REST = 0.03  # of the cruising speed; any slower is standing
_STEPPING_ROUND = 0.05  # rad/s; a standing body that turns faster is turning on the spot
_LEAST_TURN = 0.25  # rad; the hips turn by less than this over planted feet
_ROUNDING_TIME = 4.0  # s at the end of a walk that absorb its rounding to whole frames
_USUAL_ANKLE_HEIGHT = 0.1  # m
_FEWEST_FRAMES = 8  # of clip

# Actors slow down in a bend, so the clips that match it are slower and their strides must be stretched more.
_BEND_SLOWING = 0.1  # of the speed, at a turn rate of 1 rad/s or more
_FACING_BLUR, _TURN_RATE_BLUR = 0.3, 0.4  # s

# The speed between two clips' own is made up by stride and cadence, as shares of the clips'.
_STRIDE_SCALES = 0.55, 1.15  # legs cannot reach much further than they did in the clip
_MOST_SHORTENED = 0.85  # so that a clip of giant strides keeps its character
_CADENCE_SCALES = 0.4, 2.5
_SPEED_RATIO_BLUR, _STRIDE_BLUR = 0.4, 0.1  # s; so that neither jumps where the gait changes
_HEADING_BLUR = 1.5 * ROOT_SMOOTHING  # s


@dataclass(frozen=True, eq=False)
class Trajectory(Query):
    """Arrays have a row for each frame of clip to be played, over all of the topology's laps.

    Where the requested speed lies between the clips' own, they play faster or slower, so `times` are not even.
    """

    request: WalkRequest
    profile: GaitProfile
    path: Path
    times: Array  # s
    duration: float  # of the keyed lap
    distance: Array  # along the path
    headings: Array
    bearing: Array  # of the movement, from the facing that was requested
    facing_offset: Array  # how far the heading is turned from that facing, for want of clips
    stride_scale: Array
    treads_per_step: Array  # where there are stairs
    cruise: Array  # the requested cruising speed, m/s
    pins: Array  # frames on which the hips must be exactly on schedule
    waypoint_distances: list[float]
    arrivals: list[float]  # at the waypoints, s
    clip_speeds: ClipSpeeds  # that were chosen for the gaits; a stored plan chooses the same again

    @property
    def topology(self) -> Topology:
        return self.path.topology

    @property
    def keyed_frames(self) -> tuple[int, int]:
        return self.topology.keyed_frames(len(self.times))

    @cached_property
    def moving(self) -> Array:
        return vec.length(derivative(self.roots[:, :2])) > _AT_REST * self.clip_speed

    @cached_property
    def turns(self) -> Array:
        """The first frame of each turn on the spot, and the one after its last."""
        rate = derivative(self.headings) * ~self.moving
        spans = np.r_[runs(rate > _STEPPING_ROUND), runs(rate < -_STEPPING_ROUND)]
        return spans[np.abs(self.headings[spans[:, 1] - 1] - self.headings[spans[:, 0]]) > _LEAST_TURN]

    def frame_at(self, scene_frame: int) -> int | None:
        """Return the frame that plays on one of the scene's, if that is within the walk."""
        time = self.topology.wrapped((scene_frame - self.request.first_frame) / self.request.fps, self.duration)
        return int(np.abs(self.times - time).argmin()) if 0 <= time <= self.duration + 1e-6 else None

    def with_block(self, database: Database, block: Block) -> "Trajectory":
        only_this = replace(self.request, blocks=(block,))
        return replace(
            self,
            request=replace(self.request, blocks=(*self.request.blocks, block)),
            penalties=with_blocks(self.penalties, database, only_this, self.path, self.distance),
        )


def sample_times(request: WalkRequest, profile: GaitProfile, ground: Ground | None) -> Array:
    """Return the times at which a request's `Samples` will be read. They do not depend on those samples."""
    path = trace_path(request, ground)
    return _even_times(time_path(path, request, profile), path.topology, request.fps)[0]


@dataclass(frozen=True, eq=False)
class _Schedule:
    """What is wanted over one lap. Arrays have a row for each of the even `times`."""

    times: Array
    distance: Array
    cruise: Array
    facing: Array
    bearing: Array
    facing_offset: Array
    gaits: list[Gait]
    gait_index: Array
    clip_speeds: ClipSpeeds
    clip_speed: Array
    stride_scale: Array
    cadence: Array
    treads_per_step: Array


def plan_trajectory(
    request: WalkRequest, database: Database, ground: Ground | None, clip_speeds: ClipSpeeds | None = None
) -> Trajectory:
    """Work out what is wanted at even times, and then resample that for each frame of clip."""
    path = trace_path(request, ground)
    timing = time_path(path, request, database.body.gait)
    schedule = _schedule(request, database, path, timing, dict(clip_speeds or {}))
    return _at_clip_frames(schedule, request, database, path, timing)


def _schedule(request: WalkRequest, database: Database, path: Path, timing: Timing, speeds: ClipSpeeds) -> _Schedule:
    """Add the speeds of any new gaits to `speeds`, and return the schedule."""
    times, timing_times = _even_times(timing, path.topology, request.fps)
    distance = np.interp(timing_times, timing.times, timing.distance)
    cruise = np.interp(timing_times, timing.times, timing.cruise)
    moving = derivative(distance) > _AT_REST * cruise

    asked_facing = requested_facing(request, path, times, distance)
    bearing = path.heading(distance) - asked_facing
    offset = np.zeros(len(times)) if request.facing is None else facing_offset(database, bearing, moving)
    facing = np.unwrap(asked_facing + offset)
    # A standing body has no bearing, and stands as a forward walker does.
    gait_bearing = (path.heading(distance) - facing) * maximum_filter1d(moving, int(2 * TURN_PAUSE * RATE))

    tags, tag_index = tags_along(timing, timing_times, path.share(distance))
    styles, style_index = styles_along(database, request, tags, tag_index, times, cruise)
    as_if, warps = _gait_speeds(request, database.body.gait, cruise), request.matching.warps
    gaits, gait_index = gaits_along(database, speeds, styles, style_index, as_if, gait_bearing, warps)
    clip_speed = np.array([gait.speed for gait in gaits])[gait_index] * _bend_slowing(facing)
    speed_ratio = np.exp(blur(np.log(cruise / clip_speed), _SPEED_RATIO_BLUR))
    # People gain speed by longer and by quicker steps in equal parts.
    level_scale = np.clip(np.sqrt(speed_ratio), *_STRIDE_SCALES)
    clip_step, runs = np.array([(gait.step_length, gait.runs) for gait in gaits])[gait_index].T
    # With another body's longest steps a walker would lunge, so it takes quicker ones instead.
    is_retargeted = any(clip.is_retargeted for clip in database.clips)
    longest = speeds.setdefault(LONGEST_STEP, database.body.gait.longest_walking_step if is_retargeted else ANY_STEP)
    level_scale = np.where(runs, level_scale, np.minimum(level_scale, (longest / clip_step).clip(_MOST_SHORTENED)))
    treads = treads_per_step(np.interp(distance, path.distance, path.treads), cruise, runs > 0, database.body.gait)
    stride_scale = stride_scales(path, distance, level_scale, clip_step, treads)
    ground_share = np.interp(timing_times, timing.times, timing.speed_shares)
    cadence = np.clip(speed_ratio * ground_share / stride_scale, *_CADENCE_SCALES)
    return _Schedule(
        times=times,
        distance=distance,
        cruise=cruise,
        facing=facing,
        bearing=bearing,
        facing_offset=offset,
        gaits=gaits,
        gait_index=gait_index,
        clip_speeds=speeds,
        clip_speed=clip_speed,
        stride_scale=stride_scale,
        cadence=cadence,
        treads_per_step=treads,
    )


def _at_clip_frames(
    schedule: _Schedule, request: WalkRequest, database: Database, path: Path, timing: Timing
) -> Trajectory:
    topology = path.topology
    clip_frames = _clip_frames(schedule.times, schedule.cadence, request.matching.step, topology)

    def resampled(values: Array, gain_per_lap: float | None = 0) -> Array:
        return topology.unrolled_track(np.interp(clip_frames, np.arange(len(values)), values), gain_per_lap)

    times = resampled(schedule.times, gain_per_lap=None)
    distance = topology.smoothed_distance(resampled(schedule.distance, gain_per_lap=None), path.span)
    positions = path.position(distance)[:, :2]
    winding = 2 * np.pi * round((schedule.facing[-1] - schedule.facing[0]) / (2 * np.pi))
    headings = starting_from(request.first_heading, blur(resampled(schedule.facing, winding), _HEADING_BLUR), times)
    stride_scale = blur(resampled(schedule.stride_scale), _STRIDE_BLUR)
    root_steps = np.diff(blurred_through_ends(positions, ROOT_SMOOTHING / 2 * RATE), axis=0) / stride_scale[1:, None]
    nearest_rows = np.round(resampled(np.arange(len(schedule.times)))).astype(int)
    gait_index = schedule.gait_index[nearest_rows]
    penalties = np.array([gait.style.penalties for gait in schedule.gaits])[gait_index]
    cruise = resampled(schedule.cruise)
    return Trajectory(
        roots=np.c_[accumulate(root_steps), headings],
        positions=positions,
        clip_speed=resampled(schedule.clip_speed),
        is_running_speed=_gait_speeds(request, database.body.gait, cruise) > database.body.gait.fastest_walk,
        gaits=schedule.gaits,
        gait_index=gait_index,
        penalties=with_blocks(penalties, database, request, path, distance),
        request=request,
        profile=database.body.gait,
        path=path,
        times=times,
        duration=float(schedule.times[-1]),
        distance=distance,
        headings=headings,
        bearing=resampled(schedule.bearing),
        facing_offset=resampled(schedule.facing_offset),
        stride_scale=stride_scale,
        treads_per_step=schedule.treads_per_step[nearest_rows],
        cruise=cruise,
        pins=np.unique([0, len(times) - 1, *(np.abs(times - pin).argmin() for pin in timing.pins)]),
        waypoint_distances=[path.at_share(waypoint.place) for waypoint in timing.waypoints],
        arrivals=timing.arrivals,
        clip_speeds=schedule.clip_speeds,
    )


def _even_times(timing: Timing, topology: Topology, fps: float) -> tuple[Array, Array]:
    """Return even times that end on one of the scene's frames, and the timing's own time at each.

    Only the last seconds absorb the rounding, so that an edit changes nothing before it.
    """
    duration = max(round(timing.times[-1] * fps), 2) / fps
    times = np.linspace(0, duration, max(round(duration * RATE), _FEWEST_FRAMES) + 1)
    exact = topology.exact_until(max([duration - _ROUNDING_TIME, 0, *timing.pins]))
    return times, np.interp(times, [0.0, exact, duration], [0.0, exact, timing.times[-1]])


def _gait_speeds(request: WalkRequest, profile: GaitProfile, cruise: Array) -> Array:
    """Return the speeds to choose gaits by. A body breaks into a run at a speed that grows with the root of its hips'
    height, so a figure on big feet still walks where its legs alone would run."""
    ankle_height = max((sole.ankle[2] + sole.depth for sole in request.soles), default=0)
    factor = np.sqrt(max((ADULT_LEG + ankle_height) / (ADULT_LEG + _USUAL_ANKLE_HEIGHT), 1))
    return np.where(cruise < profile.fastest_walk * factor, cruise.clip(max=profile.fastest_walk / factor), cruise)


def _bend_slowing(facing: Array) -> Array:
    turn_rate = blur(np.abs(derivative(blur(facing, _FACING_BLUR))), _TURN_RATE_BLUR)
    return 1 - _BEND_SLOWING * np.minimum(turn_rate, 1)


def _clip_frames(times: Array, cadence: Array, step: int, topology: Topology) -> Array:
    """Return where each frame of clip falls among the even times. Their count is rounded to whole search steps."""
    played = accumulate(np.diff(times) * RATE * (cadence[1:] + cadence[:-1]) / 2)
    count = max(round(played[-1] / step), 2) * step
    exact = topology.exact_until(max(count - _ROUNDING_TIME * RATE, 0))
    frames = np.interp(np.arange(count + 1), [0, exact, count], [0, exact, played[-1]])
    return np.interp(frames, played, np.arange(len(times)))
