"""Turns a plan into a posed walk: blend its transitions, warp its root, plan the footsteps, and run the pose passes."""

from dataclasses import dataclass
from functools import cached_property

from ..matching.plan import Plan
from ..math.vectors import Array
from ..rig.body import BodyPlan
from ..rig.skeleton import Motion
from ..rig.sole import assumed_sole
from .blend import blend_plan
from .footsteps import FootstepPlan, plan_footsteps
from .passes import PASSES
from .passes.context import PassContext, SceneFrames
from .trajectory import Trajectory
from .warp import warp_root

_FULLY_LOCKED = 0.99  # a frame between a locked one and a free one is not planted


@dataclass(frozen=True, eq=False)
class Walk:
    """The result that both the preview and the bake read. It is at adult size."""

    trajectory: Trajectory
    plan: Plan
    footsteps: FootstepPlan
    motion: Motion  # at the scene's frame rate, as are the two arrays
    root_positions: Array  # on the ground, under the hips
    root_headings: Array
    frames: SceneFrames
    remarks: tuple[str, ...] = ()  # on how the plan was found

    @property
    def body(self) -> BodyPlan:
        return self.plan.database.body

    @cached_property
    def planted(self) -> Array:
        """Whether each foot is locked on each of the motion's frames."""
        return self.frames.linear(self.footsteps.locked)[self.frames.keyed] > _FULLY_LOCKED


def animate(trajectory: Trajectory, plan: Plan) -> Walk:
    database = plan.database
    blended = blend_plan(plan, trajectory.request.matching.blend)
    body, skeleton = database.body, blended.motion.skeleton
    soles = trajectory.request.soles or [
        assumed_sole(skeleton, body, leg, 0, database.ankle_height) for leg in body.legs
    ]
    root = warp_root(trajectory, blended, body, soles[0])
    footsteps = plan_footsteps(trajectory, blended, root, body, soles)

    frames = SceneFrames(trajectory)
    context = PassContext(body, trajectory, blended, footsteps, frames)
    motion = blended.motion
    for apply_pass in PASSES:
        motion = apply_pass(motion, context)

    positions, headings = (frames.smooth(track)[frames.keyed] for track in (footsteps.body_positions, root.headings))
    return Walk(trajectory, plan, footsteps, motion, positions, headings, frames)
