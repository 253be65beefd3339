"""The side of a body that an arm swings past, measured on its skin. Lengths are for a body of adult size."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import grey_closing

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from ..body import Arm, BodyPlan
from ..skeleton import Motion, Skeleton
from .corrections import clearance_angle
from .rest_stance import RestStance

_LEVELS = 10
_LOWEST, _HIGHEST = 1.3, 0.3  # arm lengths below the shoulder: from the fingertips to the armpit
_BAND = 0.1  # arm lengths above and below a level whose vertices count for it
_FEWEST_POINTS = 4
_OUTLINE = 98  # the percentile of the vertices that is taken as the surface; buckles and tassels lie beyond
_BESIDE_ARM = 0.4  # arm lengths before and behind the shoulder; wings and tails that lie further off add no width
_THICKEST_ARM = 0.2  # arm lengths; a forearm whose skin is further from its bone than this carries a shield
_USUAL_CLEARANCE = 0.08  # rad; an actor's `clearance_angle` is at most about this
_PALM = 1.3  # forearm lengths from the elbow
_GAP = 0.015  # m that is left beside the arm, for its thumb and for the thigh's swing
_SOFTNESS = 0.015  # m of depth over which the push sets in


@dataclass(frozen=True, eq=False)
class Flank:
    """Cross-sections of the trunk and the legs, from the hips' joint, with x forward. They rise in height."""

    arm: Arm
    axes: Array  # from the hips' own axes to these
    heights: Array
    centres: Array  # x
    half_depths: Array
    widths: Array  # from the midline to this side
    arm_radius: float
    slack: float  # rad by which retargeting has spread the arm on the evidence of the bones alone

    def spread_needed(self, motion: Motion, hips: int) -> Array:
        """Return about the angle by which the arm must be raised sideways, on each frame, to clear the body."""
        shoulder, elbow, wrist = (motion.world(bone)[0] for bone in (self.arm.upper, self.arm.elbow, self.arm.hand))
        probes = [elbow + share * (wrist - elbow) for share in (0, 0.5, 1, _PALM)]
        origin, rotation = motion.world(hips)
        to_flank = quat.multiply(self.axes, quat.inverse(rotation))
        points = quat.rotate(to_flank, np.array([shoulder, *probes]) - origin)
        x, y, z = np.moveaxis(points[1:], -1, 0)
        centre, half_depth, width = (
            np.interp(z, self.heights, of) for of in (self.centres, self.half_depths, self.widths)
        )
        radii = self.arm_radius * np.array([0.5, 1, 1, 1])[:, None] + _GAP  # an elbow may press in
        # The outline is squarer than an ellipse, and has none of its infinite slopes.
        outline = (width + radii) * (1 - ((x - centre) / (half_depth + radii)) ** 4)
        depths = np.maximum(outline - self.arm.side * y, 0)
        levers = np.maximum(points[0, :, 2] - z, vec.length(elbow - shoulder))
        return (depths**2 / (depths + _SOFTNESS) / levers).max(axis=0)


def flanks_of(skeleton: Skeleton, body: BodyPlan, offsets: Array, carriers: Array) -> tuple[Flank, ...]:
    """Return a flank for each arm that has skin. Vertices are given in the axes of the bones that carry them."""
    stance = RestStance(skeleton, body)
    bones, indices = np.unique(carriers, return_inverse=True)
    rotations = np.array([stance.rotation(bone) for bone in bones]).reshape(-1, 4)[indices]
    joints = stance.joints - stance.joints[body.hips]
    points = joints[carriers] + quat.rotate(rotations, offsets)

    def below(*tops: int) -> Array:
        return np.array([not set(tops).isdisjoint(skeleton.chain(bone)) for bone in bones], bool)[indices]

    # Hair moves with the head, and would not stay where an arm avoids it.
    apart = [arm.upper for arm in body.arms] + [body.head] * (body.head != body.chest)
    trunk = points[below(body.hips) & ~below(*apart)]
    found = (_flank(stance, arm, trunk, points[below(arm.elbow) & ~below(arm.hand)]) for arm in body.arms)
    return tuple(filter(None, found))


def _flank(stance: RestStance, arm: Arm, trunk: Array, forearm: Array) -> Flank | None:
    shoulder, elbow, wrist = stance.joints[[arm.upper, arm.elbow, arm.hand]] - stance.joints[stance.body.hips]
    length, levels = vec.length(elbow - shoulder) + vec.length(wrist - elbow), []
    for height in shoulder[2] - length * np.linspace(_LOWEST, _HIGHEST, _LEVELS):
        x, y, _ = trunk[np.abs(trunk[:, 2] - height) < _BAND * length].T
        beside = arm.side * y[np.abs(x - shoulder[0]) < _BESIDE_ARM * length]
        if len(beside) >= _FEWEST_POINTS:
            back, front = np.percentile(x, [100 - _OUTLINE, _OUTLINE])
            levels.append((height, (front + back) / 2, (front - back) / 2, max(np.percentile(beside, _OUTLINE), 0)))
    if not levels or len(forearm) < _FEWEST_POINTS:
        return None
    radius = np.median(vec.length(np.cross(forearm - elbow, vec.unit(wrist - elbow))))
    heights, centres, half_depths, widths = np.transpose(levels)
    return Flank(
        arm,
        stance.rotation(stance.body.hips),
        heights,
        centres,
        # Cloth has few vertices, and a level that falls between two rows of them sees only the body beneath.
        half_depths=grey_closing(half_depths, 3),
        widths=grey_closing(widths, 3),
        arm_radius=float(min(radius, _THICKEST_ARM * length)),
        slack=max(clearance_angle(stance, arm) - _USUAL_CLEARANCE, 0),
    )
