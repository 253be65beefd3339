"""Finding the body in skeletons that are built here from known joints, with noise for names."""

from dataclasses import replace

import numpy as np
import pytest
from figures import as_scipy, centaur, clip, random_rotations, with_random_axes

from core.clips.conform import upright
from core.errors import Refusal
from core.math import quaternions as quat
from core.rig import mannequin
from core.rig.anatomy import find_figure, find_standing_figure
from core.rig.reparenting import reparented
from core.rig.skeleton import Skeleton
from core.rig.skin import Skin

pytestmark = pytest.mark.numerics

SEGMENTS = {"thigh": "shin", "shin": "foot", "upper_arm": "forearm", "forearm": "hand"}
LIMB_PARTS = ("thigh", "shin", "foot", "toe", "upper_arm", "forearm", "hand")
TRUTH = {"hips": "hips", "chest": "chest", "head": "head"}
TRUTH |= {f"{part}_{side}": f"{part}.{side[0].upper()}" for part in LIMB_PARTS for side in ("left", "right")}


class Rig:
    """The mannequin's bones by name, to be changed. It faces +x."""

    def __init__(self):
        source = mannequin.skeleton()
        self.heads = dict(zip(source.names, source.rest.positions()[0], strict=True))
        self.parents = {
            name: source.names[parent] if parent >= 0 else None
            for name, parent in zip(source.names, source.parents, strict=True)
        }
        self.tails = {name: self.heads[name] + tip for name, tip in zip(source.names, source.tips, strict=True)}
        chain = {"hips": "spine", "spine": "chest", "chest": "neck", "neck": "head"}
        chain |= {
            part + side: end + side for part, end in (SEGMENTS | {"foot": "toe"}).items() for side in (".L", ".R")
        }
        self.tails |= {name: self.heads[end] for name, end in chain.items()}
        self.bare = {"root"}

    def add(self, name, parent, head, tail):
        self.parents[name], self.heads[name], self.tails[name] = parent, np.array(head, float), np.array(tail, float)

    def add_chain(self, name, parent, points):
        for index in range(len(points) - 1):
            self.add(f"{name}{index}", f"{name}{index - 1}" if index else parent, *points[index : index + 2])

    def remove(self, *names):
        for name in names:
            parent = self.parents.pop(name)
            self.parents = {each: parent if own == name else own for each, own in self.parents.items()}

    def below(self, name):
        return [name, *(each for child, own in self.parents.items() if own == name for each in self.below(child))]

    def move(self, name, matrix):
        """Transform a bone and those below it about its head."""
        pivot = self.heads[name]
        for places in (self.heads, self.tails):
            places |= {each: pivot + matrix @ (places[each] - pivot) for each in self.below(name)}

    def skeleton(self):
        names = [each for name, parent in self.parents.items() if not parent for each in self.below(name)]
        heads = np.array([self.heads[name] for name in names])
        parents = [names.index(self.parents[name]) if self.parents[name] else -1 for name in names]
        offsets = heads - np.vstack([heads, np.zeros(3)])[parents]
        tips = np.array([self.tails[name] for name in names]) - heads
        return Skeleton(tuple(names), tuple(parents), offsets, np.tile(quat.IDENTITY, (len(names), 1)), tips)

    def skin(self, names):
        """Return a thin cloud of points along each bone; the head's is thick."""
        chance, points, owners = np.random.default_rng(0), [], []
        for bone, name in enumerate(names):
            if name not in self.bare:
                count, radius = (80, 0.05) if name == "head" else (20, 0.015)
                points += list(
                    np.linspace(self.heads[name], self.tails[name], count) + chance.normal(0, radius, (count, 3))
                )
                owners += [bone] * count
        return Skin(np.array(points), np.eye(len(names))[owners])


def found(rig, seed=0, skinned=True, rotation=quat.IDENTITY, chosen=None):
    """Return the standing figure of a rig with noise for names and random axes, and its true names by role."""
    skeleton = rig.skeleton()
    names, skin = skeleton.names, rig.skin(skeleton.names)
    noise = {
        name: f"{number:03}"
        for name, number in zip(names, np.random.default_rng(seed).permutation(len(names)), strict=True)
    }
    skeleton = replace(
        with_random_axes(skeleton.rest, seed).transformed(rotation).skeleton, names=tuple(noise.values())
    )
    skin = replace(skin, points=quat.rotate(rotation, skin.points)) if skinned else None
    figure = find_standing_figure(skeleton, {role: noise[name] for role, name in (chosen or {}).items()}, skin)
    true_names = tuple(next((name for name in names if noise[name] == each), "") for each in figure.skeleton.names)
    roles = {role: true_names[bone] for role, bone in figure.body.roles.items() if bone is not None}
    return replace(figure, skeleton=replace(figure.skeleton, names=true_names)), roles


def twist_bones(rig):
    for part, end in SEGMENTS.items():
        for side in (".L", ".R"):
            rig.add_chain(
                f"twist {part}{side}", part + side, np.linspace(rig.heads[part + side], rig.heads[end + side], 4)[1:]
            )
            rig.tails[part + side] = rig.heads[f"twist {part}{side}0"]
            rig.parents[end + side] = f"twist {part}{side}1"


def thighs_from_the_spine(rig):
    rig.heads["hips"] = np.array([0, 0, 0.94])
    rig.parents |= {"thigh.L": "spine", "thigh.R": "spine"}


def a_spine_beside_the_pelvis(rig):
    rig.add("pelvis", "hips", (0, 0, 1.0), (0, 0, 0.9))
    rig.parents |= {"thigh.L": "pelvis", "thigh.R": "pelvis"}


def a_spine_from_the_root(rig):
    rig.parents["spine"] = "root"


def arms_from_the_neck(rig):
    rig.parents |= {"upper_arm.L": "neck", "upper_arm.R": "neck"}


def ends_from_the_root(rig):
    rig.parents |= dict.fromkeys(("foot.L", "foot.R", "hand.L", "hand.R"), "root")


def limbs_from_nothing(rig):
    rig.parents |= dict.fromkeys(("thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R"))


def a_head_from_the_root(rig):
    rig.parents["head"] = "root"


def no_parents_at_all(rig):
    rig.parents = dict.fromkeys(rig.parents)


def hair_and_a_skirt(rig):
    for sign in (1, -1):
        rig.add_chain(f"h{sign}", "head", np.linspace((-0.05, 0.1 * sign, 1.72), (-0.25, 0.35 * sign, 0.15), 6))
        for x in (1, -1):
            rig.add_chain(
                f"s{sign}{x}", "hips", np.linspace((0.1 * x, 0.1 * sign, 0.98), (0.2 * x, 0.2 * sign, 0.2), 4)
            )


def wings_and_a_tail(rig):
    rig.add_chain("t", "hips", np.linspace((-0.1, 0, 0.95), (-0.8, 0, 0.1), 6))
    for sign in (1, -1):
        rig.add_chain(f"w{sign}", "chest", np.linspace((-0.14, 0.07 * sign, 1.38), (-0.5, 0.9 * sign, 1.7), 4))


def duplicate_control_limbs(rig):
    for top in ("thigh.L", "thigh.R", "upper_arm.L", "upper_arm.R"):
        for name in rig.below(top):
            rig.add(
                f"c {name}",
                f"c {rig.parents[name]}" if name != top else rig.parents[top],
                rig.heads[name],
                rig.tails[name],
            )
            rig.bare.add(f"c {name}")


def a_huge_head(rig):
    rig.move("head", 4 * np.eye(3))


def long_arms_and_short_legs(rig):
    for side in (".L", ".R"):
        rig.move("thigh" + side, np.diag([1, 1, 0.45]))
        rig.move("upper_arm" + side, np.diag([1, 1.5, 1.2]))


def high_heels(rig):
    for side in (".L", ".R"):
        rig.move("foot" + side, quat.to_matrix(quat.about(1, 0.7)))


CHANGES = [
    *(twist_bones, thighs_from_the_spine, a_spine_beside_the_pelvis, a_spine_from_the_root, arms_from_the_neck),
    *(ends_from_the_root, limbs_from_nothing, a_head_from_the_root, no_parents_at_all, hair_and_a_skirt),
    *(wings_and_a_tail, duplicate_control_limbs, a_huge_head, long_arms_and_short_legs, high_heels),
]


@pytest.mark.parametrize("change", CHANGES)
def test_the_body_is_found_and_given_a_body_s_hierarchy(change):
    change(rig := Rig())
    figure, roles = found(rig)
    assert roles == TRUTH
    skeleton, body = figure.skeleton, figure.body
    assert skeleton.rest.positions()[0] == pytest.approx(np.array([rig.heads[name] for name in skeleton.names]))
    for limb in (*body.legs, *body.arms):
        bones = [bone for bone in limb.bones if bone is not None]
        assert skeleton.chain(bones[-1])[-len(bones) :] == bones
    assert skeleton.common_ancestor(*(leg.thigh for leg in body.legs)) == body.hips
    assert skeleton.common_ancestor(*(arm.upper for arm in body.arms)) == body.chest
    assert [skeleton.names[bone] for bone in skeleton.chain(body.head)[-5:]] == [
        "hips",
        "spine",
        "chest",
        "neck",
        "head",
    ]
    assert all(body.hips in skeleton.chain(bone) for bone, name in enumerate(skeleton.names) if name not in rig.bare)


@pytest.mark.parametrize(
    "change", [twist_bones, a_spine_beside_the_pelvis, ends_from_the_root, limbs_from_nothing, high_heels]
)
def test_the_limbs_are_found_without_a_skin(change):
    change(rig := Rig())
    assert found(rig, skinned=False)[1] == TRUTH


def test_an_ordinary_skeleton_is_left_as_it_is_and_nothing_is_in_doubt():
    skeleton = mannequin.skeleton()
    figure = find_standing_figure(skeleton)
    assert figure.skeleton is skeleton
    assert not figure.body.unsure


def test_missing_toes_hands_and_neck_are_made_up_for():
    rig = Rig()
    for side in (".L", ".R"):
        rig.tails |= {"foot" + side: rig.tails["toe" + side], "forearm" + side: rig.tails["hand" + side]}
    rig.remove("toe.L", "toe.R", "hand.L", "hand.R", "neck")
    figure, roles = found(rig)
    assert roles == {role: name * ("hand" not in role) for role, name in TRUTH.items() if "toe" not in role}
    whole, rest = Rig(), figure.skeleton.rest
    assert figure.body.legs[0].ball_positions(rest)[0] == pytest.approx(whole.heads["toe.L"], abs=0.04)
    assert rest.world(figure.body.arms[0].hand)[0][0] == pytest.approx(whole.heads["hand.L"], abs=0.06)


def test_what_the_evidence_leaves_open_is_marked_until_it_is_mapped():
    rig = Rig()
    for side in (".L", ".R"):
        # A straight leg in three parts, of which neither the second nor the third starts at its middle.
        hip, ankle = rig.heads["thigh" + side], rig.heads["foot" + side]
        rig.heads["shin" + side] = 0.6 * hip + 0.4 * ankle
        rig.add("other" + side, "shin" + side, 0.4 * hip + 0.6 * ankle, ankle)
        rig.parents["foot" + side] = "other" + side
    assert found(rig)[0].body.unsure == {"shin_left", "shin_right"}
    for knee in ("shin", "other"):
        figure, roles = found(rig, chosen={"shin_left": f"{knee}.L", "shin_right": f"{knee}.R"})
        assert roles == TRUTH | {"shin_left": f"{knee}.L", "shin_right": f"{knee}.R"}
        assert not figure.body.unsure


def test_a_mapping_is_obeyed_however_unlikely():
    wings_and_a_tail(rig := Rig())
    chosen = {"hips": "spine", "head": "neck"}
    for sign, side, other in ((1, "left", "R"), (-1, "right", "L")):
        chosen |= {f"{role}_{side}": f"w{sign}{index}" for index, role in enumerate(LIMB_PARTS[4:])}
        chosen[f"thigh_{side}"] = f"thigh.{other}"
    roles = found(rig, chosen=chosen)[1]
    assert roles.items() >= (chosen | {"foot_left": "foot.R"}).items()


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"thigh_left": "shin.L", "shin_left": "thigh.L"}, "does not hang from"),
        ({"head": "hand.L"}, "two parts of the body"),
        ({"thigh_left": "thigh.L", "thigh_right": "thigh.L"}, "mapping"),
    ],
)
def test_a_mapping_that_contradicts_itself_is_refused(chosen, cause):
    with pytest.raises(Refusal, match=cause):
        find_standing_figure(mannequin.skeleton(), chosen)


@pytest.mark.parametrize("seed", range(6))
def test_a_rest_pose_that_lies_any_way_is_stood_up(seed):
    rig = Rig()
    rotation = random_rotations(1, seed)[0] if seed > 1 else quat.about(seed, np.pi / 2)
    figure, roles = found(rig, seed, rotation=rotation)
    assert roles == TRUTH
    heights = figure.skeleton.rest.positions()[0, 1:, 2]
    assert heights == pytest.approx([rig.heads[name][2] for name in figure.skeleton.names[1:]], abs=0.015)


@pytest.mark.parametrize(("thigh", "shin"), [(-90, 0), (-50, 35)], ids=["sits", "crouches"])
def test_a_rest_pose_that_sits_or_crouches_gets_straight_legs_and_level_feet(thigh, shin):
    rig = Rig()
    for side in (".L", ".R"):
        for part, degrees in (("thigh", thigh), ("shin", shin - thigh), ("foot", -shin)):
            rig.move(part + side, as_scipy(quat.about(1, np.radians(degrees))).as_matrix())
    figure, roles = found(rig)
    assert roles == TRUTH
    joints = figure.skeleton.rest.positions(figure.body.legs[0].bones)[0]
    assert joints[:, 2] == pytest.approx([Rig().heads[f"{part}.L"][2] for part in LIMB_PARTS[:4]], abs=0.015)


def test_a_body_on_four_legs_is_refused():
    skeleton = centaur(behind=0.9)[0].skeleton
    with pytest.raises(Refusal, match="two legs"):
        find_standing_figure(replace(skeleton, names=tuple(map(str, range(len(skeleton.names))))))


@pytest.mark.parametrize("change", [twist_bones, ends_from_the_root, limbs_from_nothing, a_spine_from_the_root])
def test_a_clip_s_motion_shows_its_body_with_no_skin_tails_or_names(change):
    change(rig := Rig())
    walk, skeleton = clip(), rig.skeleton()
    motion = reparented(walk, skeleton)
    noise = tuple(f"{number:03}" for number in range(len(skeleton.names)))
    motion = replace(motion, skeleton=replace(skeleton, names=noise, tips=0 * skeleton.tips))
    (result,) = upright([motion.transformed(quat.about(0, -np.pi / 2), 100)])
    assert result.found.startswith("centimetres, Y up")
    for role, name in TRUTH.items():
        truth = walk.world(walk.skeleton.names.index(name))[0]
        assert result.motion.world(result.body.roles[role])[0] == pytest.approx(truth, abs=1e-5), role
    assert all(len(result.motion.offsets[bone]) == 1 for leg in result.body.legs for bone in leg.bones)


def test_an_earlier_figure_is_reused_only_for_the_same_bones():
    walk = clip()
    figure = find_figure(walk)
    assert find_figure(walk.transformed(scale=2), like=figure).body == replace(
        figure.body, leg_length=pytest.approx(2 * figure.body.leg_length, rel=1e-5)
    )
    twist_bones(rig := Rig())
    other = find_figure(reparented(walk, rig.skeleton()), like=figure)
    assert other.skeleton.names[other.body.legs[0].ankle] == "foot.L"
