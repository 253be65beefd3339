"""Reading BVH text."""

from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from core.clips import bvh
from core.errors import Refusal

TEXT = """HIERARCHY
ROOT hips
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT left knee {
    OFFSET 1 -4 0.5
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0 -3 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.033333
1 2 3 10 20 30 5 6 7
4 5 6 -40 50 160 5 6 7
"""


@pytest.mark.parametrize("order", ["".join(order) for order in permutations("XYZ")])
def test_rotations_are_intrinsic_in_the_order_of_their_channels(order):
    channels = " ".join(f"{axis}rotation" for axis in order)
    motion, remarks = bvh.read(TEXT.replace("Zrotation Xrotation Yrotation", channels))
    hips = Rotation.from_euler(order, [[10, 20, 30], [-40, 50, 160]], degrees=True)
    knee = hips * Rotation.from_euler(order, [5, 6, 7], degrees=True)
    tip = np.array([[1, 2, 3], [4, 5, 6]]) + hips.apply([1, -4, 0.5]) + knee.apply([0, -3, 0])
    assert motion.point(1, motion.skeleton.tips[1]) == pytest.approx(tip)
    assert (motion.skeleton.names, motion.skeleton.parents) == (("hips", "left knee"), (-1, 0))
    assert (motion.rate, remarks) == (30, [])
    assert len(motion.rotations[1]) == len(motion.offsets[1]) == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (TEXT, " ", "empty"),
        ("HIERARCHY", "glTF", "not a BVH file"),
        ("MOTION", "", "no MOTION"),
        ("0.033333", "0", "line 17 is 0, not between 0.0001 and 1 second"),
        ("0.5", "0,5", "line 7 has a decimal comma"),
        ("20", "nan", "line 18 has 'nan'"),
        ("10 20", "10", "line 18 has 8 values for 9 channels"),
        ("}\nMOTION", "MOTION", "never closed"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(old, new, cause):
    with pytest.raises(Refusal, match=cause):
        bvh.read(TEXT.replace(old, new))


def test_a_cut_off_row_and_a_wrong_count_are_remarked_on():
    motion, remarks = bvh.read(TEXT[:-5])
    assert (motion.frames, remarks) == (1, ["its last row (line 19) is cut short and was left out"])
    assert bvh.read(TEXT.replace("Frames: 2", "Frames: 9"))[1] == ["it declares 9 frames and has 2"]


def test_names_are_made_short_and_distinct():
    name = "n" * 70 + ":hips"
    names = bvh.read(TEXT.replace("hips", name).replace("left knee", name))[0].skeleton.names
    assert names == (name[-63:], f"{name}.001"[-63:])
