"""Procedural clips for the mannequin: footprints first, then legs, pelvis, spine and arms to suit."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..math import quaternions as quat
from ..math import vectors as vec
from ..math.filters import RATE, accumulate, blur, derivative, smoothstep
from ..math.resampling import interpolated
from ..math.vectors import Array, rotate_z
from ..rig import mannequin
from ..rig.ik import stand_on
from ..rig.skeleton import Motion

_WALK, _RUN = 1.25, 3.1  # m/s
_LEFT = np.array([0.0, 1.0, 0.0])
_Keys = dict[float, float]

# Speed (m/s) and turning (rad/s) by time. Turns go left; the database mirrors them.
_RECIPES: dict[str, tuple[_Keys, _Keys]] = {
    "Idle": ({0: 0, 4: 0}, {}),
    "Start": ({0: 0, 0.7: 0, 1.7: _WALK, 4: _WALK}, {}),
    "Stop": ({0: _WALK, 2.3: _WALK, 3.3: 0, 5: 0}, {}),
    "Walk": ({0: _WALK, 6: _WALK}, {}),
    "Slow Walk": ({0: 0.75, 5: 0.75}, {}),
    "Brisk Walk": ({0: 1.6, 4: 1.6}, {}),
    "Walk Wide Arc": ({0: _WALK, 5: _WALK}, {0: 0.35, 5: 0.35}),
    "Walk Arc": ({0: _WALK, 5: _WALK}, {0: 0.75, 5: 0.75}),
    "Walk Tight Arc": ({0: 1.0, 5: 1.0}, {0: 1.3, 5: 1.3}),
    "Walk Corner": ({0: _WALK, 1.2: _WALK, 2: 0.65, 2.8: _WALK, 4: _WALK}, {1.3: 0, 2: 2.3, 2.7: 0}),
    "Walk Hairpin": ({0: _WALK, 1.3: _WALK, 2.3: 0.4, 3.3: _WALK, 4.5: _WALK}, {1.4: 0, 2.3: 2.8, 3.2: 0}),
    "Run Start": ({0: 0, 0.7: 0, 2.2: _RUN, 4: _RUN}, {}),
    "Run Stop": ({0: _RUN, 1.8: _RUN, 3.3: 0, 5: 0}, {}),
    "Jog": ({0: 2.5, 3: 2.5}, {}),
    "Run": ({0: _RUN, 4: _RUN}, {}),
    "Fast Run": ({0: 4.2, 3: 4.2}, {}),
    "Run Wide Arc": ({0: _RUN, 3: _RUN}, {0: 0.4, 3: 0.4}),
    "Run Arc": ({0: _RUN, 3: _RUN}, {0: 0.85, 3: 0.85}),
}
_SUFFIX = " (procedural)"
NAMES = tuple(name + _SUFFIX for name in _RECIPES)
# Generated beyond both ends and trimmed, so that a clip opens and closes in full stride.
_MARGIN = 2.0  # s


@cache
def starter_clip(name: str) -> Motion:
    return _clip(*_RECIPES[name.removesuffix(_SUFFIX)])


def _eased(keys: _Keys, times: Array) -> Array:
    if not keys:
        return np.zeros(len(times))
    return PchipInterpolator(list(keys), list(keys.values()))(np.clip(times, min(keys), max(keys)))


def _clip(speeds: _Keys, turns: _Keys) -> Motion:
    times = np.arange(-_MARGIN, max(speeds) + _MARGIN, 1 / RATE)
    speed, turning = _eased(speeds, times), _eased(turns, times)
    heading = accumulate(turning[1:] / RATE)
    root = accumulate(rotate_z(speed[1:, None] * [1, 0, 0], heading[1:]) / RATE)
    # A run sets off with running steps; a walk's would stretch into a lunge as the body pulls away.
    running = smoothstep((np.maximum(speed, _eased(speeds, times + 0.4)) - 1.72) / 0.35)
    strides = np.where(speed > 0.02, (0.56 + 0.3 * np.maximum(speed, 0.9)) * (1 - running), 0)
    phase = accumulate((strides + (1.25 + 0.045 * speed) * running)[1:] / RATE)
    feet = [_foot(phase + shift, speed, running, root, heading, side) for shift, side in ((0.9, 1), (0.4, -1))]
    motion = _body(times, speed, turning, running, root, heading, feet)
    return motion.pick(np.flatnonzero((times >= 0) & (times <= max(speeds))))


def _foot(phase: Array, speed: Array, running: Array, root: Array, heading: Array, side: int) -> tuple[Array, ...]:
    """Return an ankle's track, the foot's rotation, its pitch, and how much weight it bears."""
    frames = np.arange(len(phase))
    # A faster runner is on the ground for less of the stride, since legs reach no further.
    swing_share = 0.38 + (0.2 + 0.04 * speed) * running
    lifts = np.flatnonzero(np.diff(np.floor(phase)) > 0) + 1
    lifts = lifts[(lifts > 0.2 * RATE) & (lifts < frames[-1] - 0.6 * RATE)]
    rate = np.maximum(np.gradient(phase), 0.8 / RATE)
    soon = lifts + int(0.2 * RATE)
    lands = lifts + np.round(swing_share[soon] / rate[soon]).astype(int)
    if len(lifts) and speed[-1] == 0 and lands[-1] < np.flatnonzero(speed)[-1] - 0.45 * RATE:
        # The trailing foot closes up after the body has all but stopped.
        lifts = np.r_[lifts, lands[-1] + int(0.6 * RATE)]
        lands = np.r_[lands, lifts[-1] + int(0.4 * RATE)]
    # A print lies a little behind where the body is at mid-stance.
    under = np.r_[0, (0.6 * lands[:-1] + 0.4 * lifts[1:]), frames[-1]][: len(lifts) + 1]

    def beside(at: Array) -> Array:
        place = interpolated(at, frames, root)
        width = np.interp(at, frames, 0.1 - 0.02 * np.minimum(speed, 2))
        return place + rotate_z(np.c_[np.full(len(at), -0.03), side * width, 0 * at], np.interp(at, frames, heading))

    prints = beside(under)
    progress, height, bearing = np.zeros(len(frames)), np.zeros(len(frames)), np.ones(len(frames))
    pitches = {-1.0: 0.0, len(frames): 0.0}
    for index, (lift, land) in enumerate(zip(lifts, lands, strict=True)):
        part, run = np.clip((frames - lift) / (land - lift), 0, 1), running[lift]
        size = min(float(vec.length(prints[index + 1] - prints[index])) / 1.3, 1)
        progress += smoothstep(part)
        height += (0.045 + 0.19 * run) * np.sin(np.pi * part ** (0.8 + 0.1 * run)) ** (1.5 + run / 2)
        bearing[lift + 1 : land] = 0
        stance = lift - (lands[index - 1] if index else 0)
        heel_off = min(0.5 * stance, 0.35 * RATE)
        pitches[lift - heel_off] = 0
        pitches[lift - 0.45 * heel_off] = 0.22 * size
        pitches[lift] = 0.95 * size
        pitches[lift + 0.22 * (land - lift)] = (1.3 + 0.2 * run) * size
        pitches[land] = (-0.3 + 0.3 * run) * size
        pitches[land + 3.3 - 2 * run] = 0
    pitch = _eased(dict(sorted(pitches.items())), frames)
    # A swing follows the body round a bend; going straight to its next print would take it through the other leg.
    travelled = np.cumsum(speed + 1e-6)
    passing = np.interp(
        np.interp(progress, np.arange(len(under)), np.interp(under, frames, travelled)), travelled, frames
    )
    flat, yaw = beside(passing), np.interp(passing, frames, heading) + side * 0.1

    # The foot rolls over its heel when the toes are up, and over its ball when the heel is.
    skeleton = mannequin.skeleton()
    pivot = np.where(pitch[:, None] > 0, skeleton.offsets[skeleton.names.index("toe.L")], mannequin.HEEL)
    tip = quat.about(1, pitch)
    ankle = flat + rotate_z(pivot - quat.rotate(tip, pivot), yaw)
    ankle[:, 2] += height - mannequin.HEEL[2]
    return ankle, quat.multiply(quat.about(2, yaw), tip), pitch, bearing


def _body(
    times: Array,
    speed: Array,
    turning: Array,
    running: Array,
    root: Array,
    heading: Array,
    feet: list[tuple[Array, ...]],
) -> Motion:
    skeleton = mannequin.skeleton()
    pelvis = skeleton.names.index("hips")
    ankles, soles, pitches, bearings = (np.array(part) for part in zip(*feet, strict=True))
    # How far the left foot leads drives the twist and the arms, so they fade with the stride.
    lead = blur(rotate_z(ankles[0] - ankles[1], -heading)[:, 0], 0.05)
    support = blur(bearings[0] - bearings[1], 0.12)
    bounce = blur(bearings.sum(axis=0) * running, 0.05)
    breath = np.sin(2 * np.pi * times / 4)
    lean = 0.025 * speed + 0.04 * running + 0.04 * blur(derivative(speed), 0.2)
    bank = -0.6 * np.arctan(speed * blur(turning, 0.2) / 9.81)

    def turn(x: Array | float, y: Array | float, z: Array | float) -> Array:
        return quat.from_euler(np.stack(np.broadcast_arrays(x, y, z), axis=-1), "XYZ")

    pose = {
        "hips": turn(bank + 0.05 * support, 0.5 * lean, heading - 0.16 * lead),
        "spine": turn(-0.04 * support, 0.4 * lean, 0.14 * lead),
        "chest": turn(-0.02 * support, 0.2 * lean - 0.008 * breath, (0.14 + 0.16 * running) * lead + 0.08 * turning),
        "neck": turn(-0.5 * bank, -0.5 * lean, -(0.11 + 0.14 * running) * lead + 0.1 * blur(turning, 0.3)),
        "head": turn(0, -0.3 * lean + 0.01 * breath, 0.08 * blur(turning, 0.3)),
    }
    for name, side, pitch, bearing in zip((".L", ".R"), (1, -1), pitches, bearings, strict=True):
        back = side * lead
        late = np.interp(times - 0.07, times, back)
        pose["upper_arm" + name] = turn(side * 0.17 * running, 0.06 + 0.2 * running + (0.5 + 0.2 * running) * back, 0)
        elbow = -0.24 - 0.08 * np.minimum(speed, 1.5) - 1.15 * blur(running, 0.15) + 0.3 * late
        # A runner's hand comes in toward the chest in front, and swings clear of the hip behind.
        pose["forearm" + name] = turn(0, elbow, -side * (0.2 - 0.25 * late) * running)
        pose["hand" + name] = turn(0, -0.08 + 0.12 * late, 0)
        pose["toe" + name] = turn(0, -np.maximum(pitch, 0) * np.minimum(2 * blur(bearing, 0.06), 1), 0)
    rotations = [pose.get(name, rest) for name, rest in zip(skeleton.names, skeleton.rest.rotations, strict=True)]
    height = skeleton.offsets[pelvis, 2] - 0.004 - 0.04 * bounce - 0.006 * speed * running
    hips = root + rotate_z(np.c_[0 * speed, 0.024 * support * (1 - 0.6 * running), height], heading)
    motion = replace(skeleton.rest, rate=RATE, frames=len(times), rotations=rotations).posed(pelvis, hips)

    legs = mannequin.legs(skeleton)
    balls = [
        ankle + quat.rotate(sole, leg.ball(skeleton)) for leg, ankle, sole in zip(legs, ankles, soles, strict=True)
    ]
    return stand_on(motion, legs, balls, list(soles), [_LEFT, _LEFT], np.minimum(2.5 * blur(bearings.T, 0.05), 1))
