"""The passes that pose the body. Each takes a motion and a `PassContext`, and returns a motion."""

from collections.abc import Callable

from ...rig.skeleton import Motion
from .arms import clear_arms
from .context import PassContext
from .frames import to_scene_frames, trim_to_keyed_frames
from .hips import place_hips
from .lean import lean_body
from .legs import lower_hips, plant_legs
from .strands import lift_strands

PosePass = Callable[[Motion, PassContext], Motion]

# The first gets the blended clips, in place and at the trajectory's frames. A pass that moves the hips or the spine
# belongs before `lower_hips`; `plant_legs` then keeps the feet on their footsteps.
PASSES: tuple[PosePass, ...] = (
    place_hips,
    lean_body,
    lower_hips,
    clear_arms,
    lift_strands,
    to_scene_frames,
    plant_legs,
    trim_to_keyed_frames,
)
