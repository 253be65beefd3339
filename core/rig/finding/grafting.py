"""Finds what loose bones really continue, such as a foot that hangs from the root and not from its shin.

A bone is loose if it hangs from nothing, from a control, or from a bone that carries most of the rig. It is grafted
onto a host: a bone that ends where it starts. Grafts only widen the search for limbs.
"""

import numpy as np

from ...math import quaternions as quat
from ...math import vectors as vec
from ...math.vectors import Array
from .bones import HIGH, Bones, descendants, lineage

_MOST_HELD = 3  # bones of the body that a control may hold, such as a foot and its toes
_LOW_ROOT = 0.15  # of the body's height; a root bone below this is on the floor, and not in the body
# A span is the distance from a host's head to the loose bone's. In spans:
_WIDEST_GAP = 0.4  # between the host's end and the loose bone
_GUESSED_LENGTH_GAP = 0.15  # what counts for taking the host to be longer or shorter than it seems
_TIGHT_GAP = 0.05  # at which even a whole limb continues the host
_MOST_DRIFT = 0.15  # by which a moving bone may shift in its host's axes
_LONGEST_BRANCH = 0.9  # of what hangs from the host; if any is longer, the host is continued already
_SHORTEST_OWN_LINK = 1.25  # a loose bone that is nearer to its own parent belongs there

_BLENDED_SHARE = 0.25  # of a loose bone's skin that a host carries too
_BLENDED_MISFIT = 0.5  # the factor on such a host's misfit
_SHORTEST_LOOSE_LINK = 0.08  # of the body's height
_FIXED_LINK = 0.1  # of its length; a link that varies by less holds its bone
_LENGTH_RATIO = 2.5  # the most by which a host's length may differ from what it seems
_LONGEST_END = 0.3  # of the body's height; a loose piece that reaches further is more than a hand or a foot
_ON_LINE_COSINE = 0.99995  # half a degree; a knee or an elbow is bent by more
_NEARNESS = 4.0  # misfit for each body height of span, so that the last bone of a straight limb wins


def grafted_parents(bones: Bones) -> Array:
    """Return each bone's parent, or its host. A host may come after the bone that it holds."""
    own = np.array(bones.skeleton.parents)
    parents = own.copy()
    is_control = _controls(bones)
    hosts = np.flatnonzero(bones.fleshy & ~bones.carriers)
    loose = hosts[np.append(bones.carriers | is_control, True)[own[hosts]]]
    is_on_floor = bones.carriers & (np.percentile(bones.heights, HIGH, axis=0) < _LOW_ROOT * bones.stature)
    links = vec.length(bones.positions[:, loose] - bones.positions[:, own[loose]])
    is_adrift = np.append(is_control | is_on_floor, True)[own[loose]]
    own_links = np.where(is_adrift, np.inf, links[0])
    is_free = own_links > _SHORTEST_LOOSE_LINK * bones.stature
    if bones.poses.frames > 1:  # then a loose bone is seen to move freely
        is_free &= is_adrift | (np.ptp(links, axis=0) > _FIXED_LINK * links.max(axis=0))
    loose, own_links = loose[is_free], own_links[is_free]
    if not len(loose):
        return parents

    misfits, spans = _misfits(bones, loose, hosts, own_links)
    rows, columns = np.nonzero(misfits < 1)
    for index in np.argsort((misfits + _NEARNESS * spans / bones.stature)[rows, columns], kind="stable"):
        bone, host = int(loose[rows[index]]), int(hosts[columns[index]])
        if parents[bone] == own[bone] and bone not in lineage(parents, host):
            parents[bone] = own[host] if _is_side_twist(bones, host, bone) else host
    return parents


def _is_side_twist(bones: Bones, host: int, bone: int) -> bool:
    """Return whether a host is one of several twist bones on the line from their parent to the loose bone."""
    skeleton, parent = bones.skeleton, bones.skeleton.parents[host]
    if parent < 0 or bones.carriers[parent] or len(skeleton.children[parent]) < 2:
        return False
    to_host, to_bone = vec.unit(bones.positions[0, [host, bone]] - bones.positions[0, parent])
    return bool(to_host @ to_bone > _ON_LINE_COSINE)


def _controls(bones: Bones) -> Array:
    """Return whether each bone hangs from a root, with no flesh on it or between the two."""
    is_flesh = bones.skinned if bones.has_skin else bones.fleshy
    below = descendants(bones.skeleton.parents)
    # A limb may have all its skin on twist bones, but then that skin is on several bones.
    is_limb = (below & is_flesh).sum(axis=1) > _MOST_HELD
    return ~bones.carriers & ~(below & ((is_flesh | is_limb) & ~bones.carriers)[:, None]).any(axis=0)


def _misfits(bones: Bones, loose: Array, hosts: Array, own_links: Array) -> tuple[Array, Array]:
    """Return (loose, hosts) misfits, of which 1 is the most that is accepted, and spans."""
    apart = bones.positions[:, loose, None] - bones.positions[:, None, hosts]
    in_host = quat.rotate(quat.inverse(bones.rotations[:, None, hosts]), apart)
    places = in_host.mean(axis=0)
    spans = vec.length(places) + 1e-9 * bones.stature
    gaps = _gaps(bones, hosts, places, spans) / spans

    in_branch = descendants(bones.skeleton.parents) & bones.fleshy
    reaches = np.where(in_branch, vec.length(bones.positions[0, :, None] - bones.positions[0]), 0).max(axis=1)
    fits = (reaches[hosts] < _LONGEST_BRANCH * spans) & (own_links[:, None] > _SHORTEST_OWN_LINK * spans)
    can_end = (reaches[loose, None] < _LONGEST_END * bones.stature) | (gaps < _TIGHT_GAP)
    fits &= (spans < _LONGEST_END * bones.stature) | (gaps < _WIDEST_GAP / 2)
    misfits = gaps / _WIDEST_GAP
    # Skin that is blended between two bones shows that they meet, even where the joint lies outside the mesh.
    carried = bones.carried.astype(float)
    is_blended = carried[:, loose].T @ carried[:, hosts] > _BLENDED_SHARE * carried[:, loose].sum(axis=0)[:, None]
    misfits = np.where(fits, misfits * np.where(is_blended, _BLENDED_MISFIT, 1), np.inf)
    if bones.poses.frames > 1:
        # Keeping still in the host's axes is evidence enough; the shape only decides between hosts.
        drifts = vec.length(in_host - places).mean(axis=0) / spans
        misfits = np.maximum(drifts / _MOST_DRIFT, np.minimum(misfits, np.nextafter(1, 0)))
    return np.where(can_end, misfits, np.inf), spans


def _gaps(bones: Bones, hosts: Array, places: Array, spans: Array) -> Array:
    """Return how far (loose, hosts, 3) places in the hosts' axes are from the nearest guess at each host's end."""
    skeleton = bones.skeleton
    straight_on = quat.rotate(quat.inverse(skeleton.rotations[hosts]), skeleton.offsets[hosts])
    is_first = np.append(bones.carriers, True)[np.array(skeleton.parents)[hosts]]  # so that its link is no limb's
    straight_on[is_first] = bones.tails[hosts][is_first]
    guesses = np.stack([bones.ends[hosts], bones.tails[hosts], straight_on])[:, None]
    # A guess points the right way more surely than it has the right length.
    along, lengths = vec.unit(guesses), (vec.length(bones.ends[hosts]), _segments_above(bones)[hosts])
    least, most = np.minimum(*lengths) / _LENGTH_RATIO, np.maximum(*lengths) * _LENGTH_RATIO
    on_line = np.clip(vec.dot(places, along), least, most)[..., None] * along
    off_line = vec.length(places - on_line) + _GUESSED_LENGTH_GAP * spans
    return np.minimum(vec.length(places - guesses), off_line).min(axis=0)


def _segments_above(bones: Bones) -> Array:
    """Return each bone's distance from its parent, or from the nearest bone with skin that it hangs from."""
    above = np.array(bones.skeleton.parents)
    for bone, parent in enumerate(bones.skeleton.parents):
        if bones.has_skin and parent >= 0 and not bones.skinned[parent] and not bones.carriers[parent]:
            above[bone] = above[parent]
    return np.where(above >= 0, vec.length(bones.positions[0] - bones.positions[0, above]), vec.length(bones.ends))
