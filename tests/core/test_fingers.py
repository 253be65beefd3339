"""Fingers, twist bones, toes and shoulders, on seeded hands whose every joint is placed by trigonometry."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from figures import angles_between, person, with_random_axes
from hypothesis import given, settings
from hypothesis import strategies as st

from core.matching.database import build
from core.matching.digests import clip_digests, database_digest
from core.matching.fallback import retargeted
from core.math import quaternions as quat
from core.math import vectors as vec
from core.rig.retarget import retarget
from core.rig.retarget.fingers import RelaxedHands
from core.rig.retarget.hands import find_hands, finger_bones
from core.rig.retarget.rest_stance import RestStance
from core.rig.retarget.twist import with_twist
from core.rig.skeleton import Motion, Skeleton

pytestmark = pytest.mark.numerics

X, Y, Z = np.eye(3)


def walking():
    motion, body = person("Walk")
    return motion.pick(np.arange(0, 30, 3)), body


def with_bones(motion, body, added):
    """`added` has (name, parent's name, offset). The mannequin's bones all rest in the world's axes."""
    old = motion.skeleton
    names = (*old.names, *(name for name, _, _ in added))
    offsets, at_rest = np.array([offset for _, _, offset in added]), np.tile(quat.IDENTITY, (len(added), 1))
    parents = (*old.parents, *(names.index(parent) for _, parent, _ in added))
    skeleton = Skeleton(
        names, parents, np.r_[old.offsets, offsets], np.r_[old.rotations, at_rest], np.r_[old.tips, 0 * offsets]
    )
    tracks = [*motion.offsets, *offsets[:, None]], [*motion.rotations, *at_rest[:, None]]
    return Motion(skeleton, motion.rate, motion.frames, *tracks), replace(body, twins=(*body.twins, *[-1] * len(added)))


@dataclass(frozen=True)
class Hands:
    """They hang down with their thumbs forward, until `roll` turns them outward."""

    fingers: int = 4
    phalanges: int = 3
    thumb: int = 3
    metacarpals: bool = False
    ends: bool = False
    curl: float = 0.0  # rad at each joint
    roll: float = 0.0

    def palm(self, side):
        return quat.about(2, side * self.roll)

    def bones(self, side, wrist):
        def digit(name, offsets):
            names = [f"{name}{index}{side}" for index in range(len(offsets))]
            return zip(names, [wrist, *names], quat.rotate(self.palm(side), np.array(offsets)), strict=False)

        for finger, across in enumerate(0.022 * ((self.fingers - 1) / 2 - np.arange(self.fingers))):
            knuckle = across * X - 0.095 * Z
            lengths = np.array([0.042, 0.028, 0.022])[: self.phalanges] * 3 / self.phalanges
            angles = self.curl * (1 + np.arange(self.phalanges))
            links = lengths[:, None] * np.c_[0 * angles, -side * np.sin(angles), -np.cos(angles)]
            start = [0.35 * knuckle, 0.65 * knuckle] if self.metacarpals else [knuckle]
            yield from digit(f"f{finger}", [*start, *links[: None if self.ends else -1]])
        if self.thumb:
            link = np.array([0.022, -side * 0.01, -0.022])
            base = 0.011 * self.fingers * X - 0.025 * Z + (3 - self.thumb) * link
            yield from digit("t", [base, *[link] * (self.thumb - 1 + self.ends)])
        yield from digit("weapon", [0.03 * Y - 0.06 * Z, 0.1 * X])
        yield from digit("muscle", [0.02 * Y])

    def figure(self):
        motion, body = walking()
        added = [bone for arm in body.arms for bone in self.bones(arm.side, motion.skeleton.names[arm.hand])]
        return with_bones(motion, body, added)

    def finger(self, skeleton, finger, side):
        """Return its bones from the knuckle on, with any end marker."""
        names = [f"f{finger}{index + self.metacarpals}{side}" for index in range(self.phalanges + self.ends)]
        return [skeleton.names.index(name) for name in names]

    def curls(self, motion, arm, finger):
        """Return (frames, links) angles toward the palm."""
        links = np.diff(motion.positions(self.finger(motion.skeleton, finger, arm.side)), axis=1)
        change = quat.multiply(motion.world(arm.hand)[1], quat.inverse(motion.skeleton.rest.world(arm.hand)[1]))
        links = quat.rotate(quat.inverse(quat.multiply(change, self.palm(arm.side)))[:, None], links)
        return np.arctan2(-arm.side * links[..., 1], -links[..., 2])


seeds, few = st.integers(0, 10_000), settings(max_examples=15)
hands = st.builds(
    Hands,
    fingers=st.integers(2, 5),
    phalanges=st.integers(2, 3),
    thumb=st.integers(2, 3),
    metacarpals=st.booleans(),
    ends=st.booleans(),
    curl=st.floats(0, 0.7),
    roll=st.floats(-0.5, 1.6),
)


def renamed(skeleton):
    return replace(skeleton, names=tuple(name if "weapon" in name else str(hash(name)) for name in skeleton.names))


@settings(max_examples=40)
@given(hands, seeds)
def test_fingers_the_thumb_and_the_palm_are_found_by_shape(shape, seed):
    motion, body = shape.figure()
    skeleton = with_random_axes(motion, seed).skeleton
    digits = {bone for bone, name in enumerate(skeleton.names) if name[0] in "ft" and name[1].isdigit()}
    assert finger_bones(renamed(skeleton), body) == digits
    for hand in find_hands(RestStance(renamed(skeleton), body)):
        side = hand.arm.side
        assert skeleton.names[hand.thumb.bones[0]] == f"t0{side}"
        knuckles = [shape.finger(skeleton, finger, side)[0] for finger in range(shape.fingers)]
        assert [finger.bones[0] for finger in hand.fingers] == knuckles
        assert quat.rotate(hand.palm, Y) == pytest.approx(quat.rotate(shape.palm(side), X), abs=1e-6)


@pytest.mark.parametrize("shape", [Hands(thumb=0), Hands(fingers=3, thumb=0, metacarpals=True), Hands(fingers=1)])
def test_hands_without_a_thumb_and_mittens_close_toward_the_thigh(shape):
    motion, body = shape.figure()
    relaxed = RelaxedHands(motion.skeleton, body)(motion)
    assert [bool(hand.thumb) for hand in find_hands(RestStance(motion.skeleton, body))] == [bool(shape.thumb)] * 2
    assert all((shape.curls(relaxed, arm, 0) > 0.25).all() for arm in body.arms)


def test_a_hand_that_only_holds_things_has_no_fingers():
    motion, body = walking()
    added = [("a", "hand.L", -0.07 * Z), ("b", "a", -0.1 * Z), ("c", "hand.R", -0.1 * Z), ("d", "hand.R", 0.1 * X)]
    motion, body = with_bones(motion, body, added)
    assert not finger_bones(motion.skeleton, body)


def clenching(shape):
    """Return a figure whose first fingers close as it walks, while the others stay straight, and their angles."""
    motion, body = shape.figure()
    rotations, angles = list(motion.rotations), np.linspace(0, 0.9, motion.frames)
    for arm in body.arms:
        for finger in range(shape.fingers):
            for bone in shape.finger(motion.skeleton, finger, arm.side)[: shape.phalanges]:
                hinge = quat.rotate(shape.palm(arm.side), -arm.side * X)
                rotations[bone] = quat.from_rotation_vector(np.outer(angles * (finger == 0) - shape.curl, hinge))
    return replace(motion, rotations=rotations), body, angles


@few
@given(hands, hands, seeds)
def test_fingers_point_as_the_sources_do_whatever_either_rest_pose(theirs, ours, seed):
    theirs = replace(theirs, phalanges=3, ends=True)
    source, source_body, angles = clenching(theirs)
    target, body = ours.figure()
    skeleton = with_random_axes(target, seed).skeleton
    result = retarget(with_random_axes(source, seed + 1), source_body, skeleton, body)
    for arm in body.arms:
        first, last = ours.curls(result, arm, 0), ours.curls(result, arm, ours.fingers - 1)
        assert first[:, 0] == pytest.approx(angles, abs=1e-6)
        assert last == pytest.approx(0, abs=1e-6)
        if ours.phalanges == 3:
            assert first[:, 1] == pytest.approx(2 * angles, abs=1e-6)
        rows = [
            vec.unit(np.subtract(*(of.world(shape.finger(of.skeleton, end, arm.side)[0])[0] for end in (0, 1))))
            for shape, of in ((theirs, source), (ours, result))
        ]
        assert rows[0] == pytest.approx(rows[1], abs=1e-6), "the knuckles lie the same way in the world"


@few
@given(hands, seeds)
def test_flat_hands_relax_and_face_the_thighs_where_the_source_has_no_fingers(shape, seed):
    shape = replace(shape, curl=0)
    target, body = shape.figure()
    source, source_body = walking()
    skeleton = with_random_axes(target, seed).skeleton
    result = RelaxedHands(skeleton, body)(retarget(source, source_body, skeleton, body))
    assert all(len(result.rotations[bone]) == 1 for bone in finger_bones(skeleton, body))
    for arm in body.arms:
        curls = shape.curls(result, arm, 0)[0]
        assert 0.25 < curls[0] < 0.6
        assert ((np.diff(curls) > 0.1) & (np.diff(curls) < 0.8)).all()
        first, second = (result.world(shape.finger(skeleton, finger, arm.side)[0])[0] for finger in (0, 1))
        assert vec.dot(vec.unit(first - second), quat.rotate(source.world(arm.hand)[1], X)).min() > 0.99


def test_hands_that_rest_curled_or_that_a_clip_poses_are_not_relaxed():
    for motion, body, *_ in (Hands(curl=0.4).figure(), clenching(Hands())):
        result = RelaxedHands(motion.skeleton, body)(motion)
        assert np.array_equal(result.positions(), motion.positions())


def test_the_digests_in_stored_takes_do_not_see_retargeted_hands():
    """Takes were stored when a retargeted hand rested on its forearm, however its palm lay."""
    digests = []
    for shape in (Hands(), Hands(roll=1.5)):
        target, body = shape.figure()
        database = build(retargeted(target.skeleton, body, ["Walk (procedural)"]), body=body)
        digests.append((database_digest(database), clip_digests(database)))
    assert digests[0] == digests[1]


def with_twist_bones(inline):
    """The left arm gets bones at thirds of each segment, and a sleeve beside the forearm."""
    motion, body = walking()
    skeleton, arm = motion.skeleton, body.arms[0]
    added = [("sleeve", "forearm.L", skeleton.offsets[arm.hand] / 2 + 0.05 * X)]
    for name, end in (("upper_arm.L", arm.elbow), ("forearm.L", arm.hand)):
        added += [(f"{name}1", name, skeleton.offsets[end] / 3), (f"{name}2", f"{name}1", skeleton.offsets[end] / 3)]
    motion, body = with_bones(motion, body, added)
    angles = np.linspace(-1.2, 1.2, motion.frames)
    rotations = list(motion.rotations)
    for bone, end in ((arm.upper, arm.elbow), (arm.hand, arm.hand)):
        twist = quat.from_rotation_vector(np.outer(angles, vec.unit(skeleton.offsets[end])))
        swing = quat.from_rotation_vector(0.6 * vec.unit(np.cross(X, skeleton.offsets[end])))
        rotations[bone] = quat.multiply(swing, twist)
    return replace(motion, rotations=rotations), body, angles, [name for name, _, _ in added[1:] if inline]


@pytest.mark.parametrize("inline", [False, True])
def test_twist_bones_take_their_share_and_move_no_joint(inline):
    motion, body, angles, names = with_twist_bones(inline)
    motion, arm = with_random_axes(motion, 1), body.arms[0]
    result = with_twist(motion, body, names)
    assert result.positions() == pytest.approx(motion.positions(), abs=1e-9)
    shares = {"forearm.L1": 1 / 3, "forearm.L2": 2 / 3, "upper_arm.L1": -2 / 3, "upper_arm.L2": -1 / 3, "sleeve": 0}
    for name, share in (shares | {"upper_arm.L": -inline, "forearm.L": 0, "hand.L": 0}).items():
        bone = motion.skeleton.names.index(name)
        turn = quat.to_rotation_vector(quat.multiply(result.world(bone)[1], quat.inverse(motion.world(bone)[1])))
        ends = [arm.upper, arm.elbow] if share < 0 else [arm.elbow, arm.hand]
        axis = vec.unit(np.diff(motion.positions(ends), axis=1)[:, 0])
        assert turn == pytest.approx(share * angles[:, None] * axis, abs=1e-6), name


def test_twist_bones_that_a_clip_or_the_rig_turns_are_left_to_it():
    motion, body, _, _ = with_twist_bones(inline=False)
    rotations = list(motion.rotations)
    rotations[-1] = quat.about(2, np.array([0.2]))
    motion = replace(motion, rotations=rotations)
    result = with_twist(motion, body, inline=(), driven={"upper_arm.L2"})
    assert all(map(np.array_equal, result.rotations, motion.rotations))


def test_toes_bend_and_shoulders_shrug_as_the_sources_do():
    motion, body = walking()
    skeleton = motion.skeleton
    # The mannequin has no collarbones, so its neck serves as one for both arms.
    neck, uppers = skeleton.names.index("neck"), [arm.upper for arm in body.arms]
    offsets = skeleton.offsets.copy()
    offsets[uppers] -= offsets[neck]
    parents = tuple(neck if bone in uppers else parent for bone, parent in enumerate(skeleton.parents))
    rotations = list(motion.rotations)
    rotations[neck] = quat.about(0, np.linspace(0, 0.3, motion.frames))
    tracks = [offsets[bone][None] if bone in uppers else track for bone, track in enumerate(motion.offsets)]
    motion = Motion(replace(skeleton, parents=parents, offsets=offsets), motion.rate, motion.frames, tracks, rotations)
    body = replace(body, arms=tuple(replace(arm, collar=neck) for arm in body.arms), head=body.chest)
    expected = with_random_axes(motion, 3)
    result = retarget(motion, body, expected.skeleton, body)
    for bone in (neck, *(leg.toe for leg in body.legs)):
        assert angles_between(motion.rotations[bone], motion.rotations[bone][:1]).max() > 0.2
        assert angles_between(result.rotations[bone], expected.rotations[bone]).max() < 1e-5
