"""The passes that change a motion's frames."""

from dataclasses import replace

from ...rig.skeleton import Motion
from .context import PassContext


def to_scene_frames(motion: Motion, context: PassContext) -> Motion:
    """Resample before the legs are solved, so that the feet are exact on the frames that are keyed."""
    return replace(motion.filtered(context.frames.smooth), rate=context.trajectory.request.fps)


def trim_to_keyed_frames(motion: Motion, context: PassContext) -> Motion:
    return context.trajectory.topology.keyed_motion(motion, context.frames.keyed)
