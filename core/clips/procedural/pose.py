"""Poses the mannequin's pelvis, spine, arms and legs to suit its root's track and its feet."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...math import quaternions as quat
from ...math.filters import RATE, blur, derivative
from ...math.vectors import Array, rotate_z
from ...rig import mannequin
from ...rig.body import LEFT, LEFTWARD, RIGHT
from ...rig.ik import load_ramps, solve_legs
from ...rig.skeleton import Motion
from .feet import Foot
from .root import RootTrack

_GRAVITY = 9.81  # m/s²
_BREATH = 4  # s


class _Blur:
    """Seconds over which each driver is smoothed."""

    lead = 0.05
    support = 0.12
    bounce = 0.05
    acceleration = 0.2
    bank = 0.2
    gaze = 0.3
    elbow = 0.15
    toe = 0.06


class _Lean:
    forward_per_speed, run_forward, forward_per_acceleration = 0.025, 0.04, 0.04  # rad
    bank = 0.6  # the share of the angle that would balance a turn


class _TrunkGains(NamedTuple):
    """Radians by which a bone of the trunk rotates for each unit of the driver that a field is named for."""

    bank: float = 0.0  # roll
    support: float = 0.0  # roll
    lean: float = 0.0  # pitch
    breath: float = 0.0  # pitch
    heading: float = 0.0  # yaw, as are the rest
    lead: float = 0.0
    run_lead: float = 0.0
    yaw_rate: float = 0.0
    gaze: float = 0.0


_TRUNK = {
    "hips": _TrunkGains(bank=1, support=0.05, lean=0.5, heading=1, lead=-0.16),
    "spine": _TrunkGains(support=-0.04, lean=0.4, lead=0.14),
    "chest": _TrunkGains(support=-0.02, lean=0.2, breath=-0.008, lead=0.14, run_lead=0.16, yaw_rate=0.08),
    "neck": _TrunkGains(bank=-0.5, lean=-0.5, lead=-0.11, run_lead=-0.14, gaze=0.1),
    "head": _TrunkGains(lean=-0.3, breath=0.01, gaze=0.08),
}


class _Pelvis:
    """Metres."""

    drop = 0.004  # from its height at rest
    bounce_drop = 0.04
    run_drop_per_speed = 0.006
    sway = 0.024  # toward the supporting foot
    run_sway_share = -0.6


class _Arm:
    """Radians. A `swing` is for each metre by which the foot on the arm's side leads."""

    run_spread = 0.17
    pitch, run_pitch = 0.06, 0.2
    swing, run_swing = 0.5, 0.2
    follow_through = 0.07  # s by which the forearm and the hand lag
    elbow, elbow_per_speed, run_elbow, elbow_swing = -0.24, -0.08, -1.15, 0.3
    elbow_top_speed = 1.5  # m/s beyond which speed bends the elbow no further
    # A runner's hand comes in toward the chest in front, and swings clear of the hip behind.
    run_inward, run_inward_swing = 0.2, -0.25
    wrist, wrist_swing = -0.08, 0.12


class _Leg:
    """A gain on a foot's blurred load, which is then capped at 1."""

    toe_gain = 2  # for keeping the toes flat as the heel rises


class _Drivers(NamedTuple):
    """The signals that move the body, with a value a frame."""

    lead: Array  # m by which the left foot is ahead of the right, so what it drives fades with the stride
    support: Array  # from 1 on the left foot alone to -1 on the right
    bounce: Array  # the load on a runner's feet
    breath: Array  # from -1 to 1
    lean: Array  # rad forward
    bank: Array  # rad to the right
    gaze: Array  # the smoothed yaw rate, by which the head looks into a turn


def posed_mannequin(root: RootTrack, feet: dict[int, Foot]) -> Motion:
    skeleton = mannequin.skeleton()
    drivers = _drivers(root, feet[LEFT], feet[RIGHT])
    pose = {name: _trunk_rotation(gains, root, drivers) for name, gains in _TRUNK.items()}
    for side, foot in feet.items():
        limbs = {**_arm_rotations(root, side, side * drivers.lead), "toe": _toe_rotation(foot)}
        pose |= {name + mannequin.SUFFIXES[side]: rotation for name, rotation in limbs.items()}
    rotations = [pose.get(name, rest) for name, rest in zip(skeleton.names, skeleton.rest.rotations, strict=True)]
    motion = replace(skeleton.rest, rate=RATE, frames=len(root.times), rotations=rotations)
    hips = skeleton.names.index("hips")
    motion = motion.posed(hips, _pelvis_positions(root, drivers, skeleton.offsets[hips, 2]))

    legs = mannequin.legs(skeleton)
    soles = [feet[leg.side].rotation for leg in legs]
    balls = [feet[leg.side].ankle + quat.rotate(feet[leg.side].rotation, leg.ball(skeleton)) for leg in legs]
    load = load_ramps(np.stack([feet[leg.side].load for leg in legs], axis=1))
    return solve_legs(motion, legs, balls, soles, [LEFTWARD] * len(legs), np.minimum(load, 1))


def _drivers(root: RootTrack, left: Foot, right: Foot) -> _Drivers:
    acceleration = blur(derivative(root.speed), _Blur.acceleration)
    centripetal = root.speed * blur(root.yaw_rate, _Blur.bank)
    cruising_lean = _Lean.forward_per_speed * root.speed + _Lean.run_forward * root.running
    return _Drivers(
        lead=blur(rotate_z(left.ankle - right.ankle, -root.heading)[:, 0], _Blur.lead),
        support=blur(left.load - right.load, _Blur.support),
        bounce=blur((left.load + right.load) * root.running, _Blur.bounce),
        breath=np.sin(2 * np.pi * root.times / _BREATH),
        lean=cruising_lean + _Lean.forward_per_acceleration * acceleration,
        bank=-_Lean.bank * np.arctan(centripetal / _GRAVITY),
        gaze=blur(root.yaw_rate, _Blur.gaze),
    )


def _euler(roll: Array | float = 0.0, pitch: Array | float = 0.0, yaw: Array | float = 0.0) -> Array:
    return quat.from_euler(np.stack(np.broadcast_arrays(roll, pitch, yaw), axis=-1), "XYZ")


def _trunk_rotation(gains: _TrunkGains, root: RootTrack, drivers: _Drivers) -> Array:
    twist = (gains.lead + gains.run_lead * root.running) * drivers.lead
    return _euler(
        roll=gains.bank * drivers.bank + gains.support * drivers.support,
        pitch=gains.lean * drivers.lean + gains.breath * drivers.breath,
        yaw=gains.heading * root.heading + twist + gains.yaw_rate * root.yaw_rate + gains.gaze * drivers.gaze,
    )


def _pelvis_positions(root: RootTrack, drivers: _Drivers, rest_height: float) -> Array:
    running_drop = _Pelvis.run_drop_per_speed * root.speed * root.running
    height = rest_height - _Pelvis.drop - _Pelvis.bounce_drop * drivers.bounce - running_drop
    sway = _Pelvis.sway * drivers.support * (1 + _Pelvis.run_sway_share * root.running)
    return root.position + rotate_z(np.c_[np.zeros(len(sway)), sway, height], root.heading)


def _arm_rotations(root: RootTrack, side: int, lead: Array) -> dict[str, Array]:
    """`lead` is how far the foot on the arm's side is ahead, which swings the arm back."""
    running = root.running
    late_lead = np.interp(root.times - _Arm.follow_through, root.times, lead)
    shoulder = _Arm.pitch + _Arm.run_pitch * running + (_Arm.swing + _Arm.run_swing * running) * lead
    elbow = (
        _Arm.elbow
        + _Arm.elbow_per_speed * np.minimum(root.speed, _Arm.elbow_top_speed)
        + _Arm.run_elbow * blur(running, _Blur.elbow)
        + _Arm.elbow_swing * late_lead
    )
    inward = (_Arm.run_inward + _Arm.run_inward_swing * late_lead) * running
    return {
        "upper_arm": _euler(roll=side * _Arm.run_spread * running, pitch=shoulder),
        "forearm": _euler(pitch=elbow, yaw=-side * inward),
        "hand": _euler(pitch=_Arm.wrist + _Arm.wrist_swing * late_lead),
    }


def _toe_rotation(foot: Foot) -> Array:
    return _euler(pitch=-np.maximum(foot.pitch, 0) * np.minimum(_Leg.toe_gain * blur(foot.load, _Blur.toe), 1))
