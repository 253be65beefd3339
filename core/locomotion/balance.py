"""How far the body leans: into a turn, and into a slope."""

from dataclasses import dataclass

import numpy as np

from ..math import vectors as vec
from ..math.filters import RATE, blur, smoothstep
from ..math.vectors import Array, rotate_z, to_complex
from ..rig.body import BodyPlan
from .blend import BlendedPlan
from .trajectory import Trajectory
from .warp import RootTrack

_GRAVITY = 9.81  # m/s²
_VELOCITY_BLUR = 0.15  # s
_LEAN_BLUR = 0.3  # s; about a step, whose own sway is no lean
_MOST_BANK = 0.6  # rad; a shoe would slip at more
_OWN_BANK_GAIN = 1.5  # the most of a clip's lean that counts as banking, over what the turns ask; the rest is style
_UPHILL_LEAN, _DOWNHILL_LEAN = 0.45, 0.15  # of the ground's angle
_MOST_PITCH = 0.26  # rad, at a Lean of one
_FULL_LEAN_SPEED = 0.3  # m/s; a body that stands on a slope is upright


@dataclass(frozen=True, eq=False)
class Lean:
    """What is added to the clips, as horizontal vectors that point the way that the body tips, in rad."""

    bank: Array  # of the whole body, about its hips
    pitch: Array  # of the trunk alone
    hip_height: float

    @property
    def hip_drop(self) -> Array:
        return self.hip_height * (1 - np.cos(vec.length(self.bank)))

    def foot_shift(self, heights: Array) -> Array:
        """Return how far the bank moves a foot at these heights: outward, while the hips stay on the path."""
        return -vec.unit(self.bank) * (np.sin(vec.length(self.bank)) * (self.hip_height - heights))[:, None]


def plan_lean(trajectory: Trajectory, blended: BlendedPlan, root: RootTrack, body: BodyPlan) -> Lean:
    motion, times = blended.motion, trajectory.times
    velocity = blur(np.gradient(root.positions[:, :2], times, axis=0), _VELOCITY_BLUR)
    direction = vec.unit(velocity)
    left = np.c_[-direction[:, 1], direction[:, 0]]
    moving = smoothstep(vec.length(velocity) / _FULL_LEAN_SPEED)
    wanted = _bank_for(velocity, times)

    clip_velocity = blur(np.r_[root.steps, root.steps[-1:]] * RATE, _VELOCITY_BLUR)
    in_clips = blur(np.arctan(vec.length(clip_velocity[:, :2]) * clip_velocity[:, 2] / _GRAVITY), _LEAN_BLUR)
    feet = motion.positions([leg.ankle for leg in body.legs]).mean(axis=1)
    upright = rotate_z(motion.world(body.chest)[0] - feet, root.headings)
    own = blur(np.arctan2(vec.dot(upright[:, :2], left), np.abs(upright[:, 2])) * moving, _LEAN_BLUR)
    most_own = _OWN_BANK_GAIN * np.maximum(np.abs(wanted), np.abs(in_clips))
    bank = left * (wanted - own.clip(-most_own, most_own))[:, None]

    angle = np.arctan(vec.dot(root.gradient, direction))
    pitch = np.minimum(angle * np.where(angle > 0, _UPHILL_LEAN, _DOWNHILL_LEAN), _MOST_PITCH)
    amount, hip_height = trajectory.request.lean, float(np.median(motion.world(body.hips)[0][:, 2]))
    bank, pitch = (amount * blur(each * moving[:, None], _VELOCITY_BLUR) for each in (bank, direction * pitch[:, None]))
    return Lean(bank * (_MOST_BANK / np.maximum(vec.length(bank), _MOST_BANK))[:, None], pitch, hip_height)


def _bank_for(velocity: Array, times: Array) -> Array:
    """Return the angle to the left at which gravity balances the turn: atan(v² κ / g)."""
    acceleration = to_complex(np.gradient(velocity, times, axis=0))
    sideways = (acceleration * to_complex(vec.unit(velocity)).conj()).imag
    return blur(np.arctan(sideways / _GRAVITY), _LEAN_BLUR)
