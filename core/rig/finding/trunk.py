"""Finds the hips, the chest, the collars and the head, once the limbs are known.

A `shape` is each joint's typical position from between the hip joints, in a body that faces +x.
"""

import numpy as np

from ...math import vectors as vec
from ...math.vectors import Array
from .bones import HIGH
from .evidence import Evidence

# In heights of the hip joints over the floor:
_IN_PELVIS = 0.6  # a bone further than this from the hip joints, unless it is above them, is a root
_LOOSE_IN_PELVIS = 0.15  # and so is one whose distance from them varies by this much
_AT_HIP_JOINTS = 0.06
_ABOVE_HIP_JOINTS = 0.1
_ABOVE_SHOULDERS = 0.05  # a bone that the arms hang from is the neck if it is this far above them
_MIDLINE = 0.25  # of the width of the shoulders, or of the hips if that is greater
_NECK_REACH = 0.5  # of its height over the chest, by which a head may also be off the midline or behind it

_LOW_BACK, _UPPER_BACK = 0.2, 0.65  # of the height of the shoulders over the hip joints

_FACE_BRANCHES = 3  # a bone with this many children is taken to carry the face
_SAME_PLACE = 0.02  # of the head's height over the chest
_END_MARKER = 1.3  # a last link that is this much longer than the one before it runs to the top of the head


def find_collar(evidence: Evidence, upper: int, other_upper: int, shape: Array) -> int | None:
    """Return the bone between the trunk and an upper arm that reaches furthest toward it, if there is one."""
    fork = evidence.fork(upper, other_upper)
    chain = evidence.chain(upper)
    between = chain[chain.index(fork) + 1 if fork >= 0 else 0 : -1]
    width = vec.length(shape[upper] - shape[other_upper])
    near = [bone for bone in between if _MIDLINE / 4 * width < vec.length(shape[bone] - shape[upper]) < width]
    return near[-1] if near else None


def on_midline(evidence: Evidence, shape: Array, roots: list[int], collars: list[int]) -> Array:
    """Return whether each bone could be part of the trunk, the neck or the head. `roots` are the limbs'."""
    width = np.ptp(shape[roots, 1])
    is_central = np.abs(shape[:, 1]) < _MIDLINE * width + _NECK_REACH / 2 * np.maximum(shape[:, 2], 0)
    return is_central & ~evidence.below[roots + collars].any(axis=0) & ~evidence.named["control"]


def highest(evidence: Evidence, shape: Array, among: Array) -> int | None:
    among = among & evidence.fleshy & (shape[:, 2] > 0)
    return int(np.where(among, shape[:, 2], -np.inf).argmax()) if among.any() else None


def find_chest(evidence: Evidence, shape: Array, uppers: list[int], midline: Array, size: float) -> int | None:
    """Return the bone of the spine that carries the arms, or would if they hung where they belong."""
    shoulders = shape[uppers].mean(axis=0)
    is_low_enough = shape[:, 2] < shoulders[2] + _ABOVE_SHOULDERS * size
    fork = evidence.fork(*uppers)
    # Arms that hang from the hips, or from a root at their height, leave most of the spine above them.
    in_upper_back = midline & evidence.fleshy & (np.abs(shape[:, 2] / shoulders[2] - _UPPER_BACK) < 1 - _UPPER_BACK)
    has_spine_above = shape[fork, 2] < _LOW_BACK * shoulders[2] and _has_upright_child(
        evidence, shape, fork, in_upper_back
    )
    if fork >= 0 and not is_root(evidence, shape, fork, size) and not has_spine_above:
        parent = evidence.parents[fork]
        is_neck = not is_low_enough[fork] and parent >= 0 and shape[parent, 2] > shoulders[2] / 2
        return int(parent) if is_neck else fork
    spine = np.flatnonzero(
        midline & evidence.fleshy & (shape[:, 2] < shoulders[2]) & (shape[:, 2] > -_IN_PELVIS * size)
    )
    if not len(spine):
        return None
    # The spine is what carries the highest bones.
    tops = np.where(evidence.below[spine] & midline, shape[:, 2], -np.inf).max(axis=1)
    spine = spine[tops >= min(tops.max(), shoulders[2])]
    return int(spine[vec.length(shape[spine] - shoulders).argmin()])


def _has_upright_child(evidence: Evidence, shape: Array, bone: int, among: Array) -> bool:
    """Return whether one of some bones hangs from a bone, and carries others that are higher still."""
    return any(
        shape[evidence.below[each], 2].max() > shape[each, 2] for each in np.flatnonzero(among & evidence.below[bone])
    )


def find_head(evidence: Evidence, shape: Array, chest: int, uppers: list[int], midline: Array) -> tuple[int, bool]:
    """Return the bone above the chest that is named as the head, or else carries it, and whether that is clear."""
    rises = shape[:, 2] - shape[chest, 2]
    is_above = midline & (rises > 0) & ~evidence.below[:, chest]
    own = is_above & evidence.below[chest]
    # A head that hangs from a root is told from a control by its skin.
    bones = np.flatnonzero(own | (is_above & evidence.skinned if evidence.has_skin else is_above & ~own.any()))
    if not len(bones):
        return chest, True
    by_skin = evidence.likeliest_head(np.isin(np.arange(len(shape)), bones))
    top = int(bones[(rises[bones] - np.abs(shape[bones, 1])).argmax()]) if by_skin is None else by_skin
    chain = [bone for bone in evidence.chain(top) if bone in bones]
    named = evidence.named["head"] & ~evidence.named["accessory"] & ~evidence.named["helper"]
    by_name = [bone for bone in (*chain, *bones[evidence.below[chain[0], bones]]) if named[bone]]
    carries_arm = evidence.below[:, uppers].any(axis=1)
    by_face = [bone for bone in chain if (~carries_arm[evidence.children(bone)]).sum() >= _FACE_BRANCHES]
    if by_name:
        return int(by_name[0]), True
    if by_skin is not None:
        # The bones of a face may carry more skin than the head that they hang from.
        amounts = evidence.below @ evidence.carried.sum(axis=0)
        with_face = [bone for bone in by_face if evidence.skinned[bone] and amounts[by_skin] < amounts[bone] / 2]
        return (with_face[-1] if with_face and by_skin not in by_face else by_skin), True
    if by_face:
        # A face may have a root of its own, where the head's is.
        near = _SAME_PLACE * rises[by_face[0]]
        return next(bone for bone in chain if vec.length(shape[bone] - shape[by_face[0]]) < near), True
    links = vec.length(np.diff(shape[chain], axis=0))
    return (chain[-2] if len(links) > 1 and links[-1] > _END_MARKER * links[-2] else chain[-1]), False


def is_root(evidence: Evidence, shape: Array, bone: int, size: float) -> bool:
    """Return whether a bone lies outside the body, as one on the floor does."""
    x, y, z = shape[bone]
    return bool(np.linalg.norm([x, y, min(z, 0)]) > _IN_PELVIS * size + max(z, 0))


def find_hips(evidence: Evidence, shape: Array, thighs: list[int], top: int | None, size: float) -> int | None:
    """Return the bone that is to carry both the legs and the spine. `top` is the chest or the head, if there is one."""
    middles = evidence.positions[:, thighs].mean(axis=1)

    def is_in_pelvis(bone: int) -> bool:
        if bone < 0 or is_root(evidence, shape, bone, size):
            return False
        distances = vec.length(evidence.positions[:, bone] - middles)
        return bool(np.percentile(np.abs(distances - np.median(distances)), HIGH) < _LOOSE_IN_PELVIS * size)

    pelvis = evidence.fork(*thighs)
    shared = pelvis if top is None else evidence.fork(*thighs, top)
    if is_in_pelvis(shared) and not (shared != pelvis and _turns_in(evidence, pelvis, shared)):
        # Thighs may hang from the first bone of the spine, with the pelvis above that in the hierarchy.
        parent = int(evidence.parents[shared])
        is_spine = shape[shared, 2] > _ABOVE_HIP_JOINTS * size and is_in_pelvis(parent)
        is_pelvis = evidence.skinned[parent] if evidence.has_skin else vec.length(shape[parent]) < _AT_HIP_JOINTS * size
        return parent if is_spine and is_pelvis else shared
    if is_in_pelvis(pelvis):
        return pelvis
    spine = [] if top is None else [bone for bone in evidence.chain(top) if is_in_pelvis(bone)]
    return spine[0] if spine else None


def _turns_in(evidence: Evidence, bone: int, ancestor: int) -> bool:
    """Return whether the poses turn a bone relative to one that it hangs from."""
    chain = evidence.chain(bone)
    return any(len(evidence.poses.rotations[link]) > 1 for link in chain[chain.index(ancestor) + 1 :])
