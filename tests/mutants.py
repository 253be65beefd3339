"""Seeded mutants of the zoo's people: each rig is changed in Blender together with its skin, as a rigger might have.

    mutant = mutants.mutant(seed)

`tools/walk_mutants.py` walks any number of them. `Mutant.bones` is read from the files, not found by the add-on.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

import bpy
import numpy as np
import skin
import zoo
from mathutils import Matrix
from scipy.spatial.transform import Rotation

SIDES = ("left", "right")
LEG, ARM = ("thigh", "shin", "foot"), ("upper_arm", "forearm", "hand")
UP = np.array([0.0, 0.0, 1.0])
_LARGEST_FEET = 1.25  # times their own size
_RIGIFY = "L,R", "DEF-thigh.{},DEF-shin.{},DEF-foot.{},DEF-upper_arm.{},DEF-forearm.{},DEF-hand.{}"
_MMD = "左,右", "{}足,{}ひざ,{}足首,{}腕,{}ひじ,{}手首", "頭"
# Each person's sides, the bones of `LEG` and `ARM` with {} for the side, and the head.
_BONES = {
    "mixamo": ("Model:Left,Model:Right", "{}UpLeg,{}Leg,{}Foot,{}Arm,{}ForeArm,{}Hand", "Model:Head"),
    "knight": ("l,r", "upperleg.{},lowerleg.{},foot.{},upperarm.{},lowerarm.{},wrist.{}", "head"),
    "biped": ("Bip01 L,Bip01 R", "{} Thigh,{} Calf,{} Foot,{} UpperArm,{} Forearm,{} Hand", "Bip01 Head"),
    "manny": ("l,r", "thigh_{},calf_{},foot_{},upperarm_{},lowerarm_{},hand_{}", "head"),
    "mannequiny": ("l,r", "thigh.{},calf.{},foot.{},upperarm.{},lowerarm.{},hand.{}", "head"),
    "casual": ("L,R", "UpperLeg.{},LowerLeg.{},Foot.{},UpperArm.{},LowerArm.{},Hand.{}", "Head"),
    "sophia": (*_RIGIFY, "DEF-spine.006"),
    "voxel": (
        "Left,Right",
        "{}UpperLegBone,{}LowerLegBone,{}FootBone,{}UpperArmBone,{}LowerArmBone,{}HandBone",
        "HeadBone",
    ),
    "robot": ("L,R", "UpperLeg.{},LowerLeg.{},Foot.{},UpperArm.{},LowerArm.{}", "Head"),
    "platformer": ("r,l", "{}-thigh,{}-leg,{}-foot,{}-arm,{}-forearm", "head"),
    "mmd_short_hair": _MMD,
    "mmd_ponytail": _MMD,
    "library": (*_RIGIFY, "DEF-head"),
}


def known_bones(person: str) -> dict[str, str]:
    """Return the bones of one of the zoo's people by role, as read from its file."""
    sides, patterns, head = _BONES[person]
    return {"head": head} | {
        f"{role}_{side}": pattern.format(word)
        for side, word in zip(SIDES, sides.split(","), strict=True)
        for role, pattern in zip(LEG + ARM, patterns.split(","), strict=False)
    }


@dataclass
class Mutant:
    person: str
    rig: bpy.types.Object
    bones: dict[str, str]  # by role
    changes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.person} ({', '.join(self.changes)})"

    @property
    def limbs(self) -> skin.Limbs:
        return skin.Limbs(*(self.pair(role) for role in ("thigh", "foot", "hand")))

    def pair(self, role: str) -> list[str]:
        return [self.bones[key] for side in SIDES if (key := f"{role}_{side}") in self.bones]

    def at(self, name: str) -> np.ndarray:
        """Return where a bone rests in the world."""
        return np.array(self.rig.matrix_world @ self.rig.data.bones[name].head_local)

    def misread_roles(self) -> list[str]:
        """Return the roles for which Find Bones gives no bone in the right place. The mapping is left empty."""
        mapping = self.rig.arcstride_character.bones
        zoo.activate(self.rig)
        bpy.ops.arcstride.find_bones()
        found = {role: getattr(mapping, role) for role in self.bones}
        self.rig.arcstride_character.property_unset("bones")
        near = self.leg_length / 1000
        return [
            role
            for role, name in found.items()
            if not name or np.linalg.norm(self.at(name) - self.at(self.bones[role])) > near
        ]

    def segments(self) -> list[tuple[str, str, str]]:
        """Return the role, the bone and the next joint of each thigh, shin, upper arm and forearm that has one."""
        return [
            (role, start, end)
            for limb in (LEG, ARM)
            for role, next_role in pairwise(limb)
            for start, end in zip(self.pair(role), self.pair(next_role), strict=False)
        ]

    @property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """Forward and left."""
        left = np.subtract(*map(self.at, self.pair("thigh"))) * [1, 1, 0]
        left /= np.linalg.norm(left)
        return np.cross(left, UP), left

    @property
    def leg_length(self) -> float:
        return float(np.linalg.norm(self.at(self.bones["thigh_left"]) - self.at(self.bones["foot_left"])))


def unchanged(person: str) -> Mutant:
    """Load one of the zoo's people into an empty file, at rest."""
    rig = zoo.load(zoo.PEOPLE[person])
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix.Identity(4)
    for item in skin.meshes(rig):
        item.data = item.data.copy() if item.data.users > 1 else item.data
        item.shape_key_clear()
    bpy.context.view_layer.update()
    return Mutant(person, rig, known_bones(person))


def mutant(seed: int) -> Mutant:
    """Load a person into an empty file, and make about half of the mutations to it. Seeds take the people in turn."""
    chance = np.random.default_rng(seed)
    while True:
        result = unchanged(list(_BONES)[seed % len(_BONES)])
        sole, beyond = _depths(result)
        for mutate, likelihood in MUTATIONS.items():
            if chance.random() < likelihood:
                result.changes.append(mutate(result, chance))
        # A lowered sword or a cape may reach below the feet, and the scorer takes the lowest vertex for the floor.
        if (_depths(result) < 1.01 * _LARGEST_FEET * np.array([sole, beyond + result.leg_length / 50])).all():
            zoo.activate(result.rig)
            return result


def _depths(body: Mutant) -> np.ndarray:
    """Return how far the lowest vertex is below the ankles, and below the lowest that is under one of them."""
    ankles = np.array([body.at(name) for name in body.pair("foot")])
    points = np.concatenate([_points(item) for item in skin.meshes(body.rig)])
    is_under = np.linalg.norm(points[:, None, :2] - ankles[:, :2], axis=2).min(axis=1) < body.leg_length / 2
    return np.array([ankles[:, 2].min(), points[is_under, 2].min()]) - points[:, 2].min()


@contextmanager
def _editing(rig: bpy.types.Object) -> Iterator[bpy.types.ArmatureEditBones]:
    """Edit the bones, while the parts that are parented to them stay where they are."""
    held = {item: item.matrix_world.copy() for item in rig.children if item.parent_type == "BONE"}
    zoo.activate(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    yield rig.data.edit_bones
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.update()
    for item, matrix in held.items():
        item.matrix_world = matrix
    bpy.context.view_layer.update()


def _moved(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", matrix[..., :3, :3], points) + matrix[..., :3, 3]


def _points(item: bpy.types.Object) -> np.ndarray:
    points = np.empty((len(item.data.vertices), 3), np.float32)
    item.data.vertices.foreach_get("co", points.ravel())
    return _moved(np.array(item.matrix_world), points)


def _weights(item: bpy.types.Object) -> np.ndarray:
    """Return rows of a vertex, a group and a weight."""
    rows = [(vertex.index, each.group, each.weight) for vertex in item.data.vertices for each in vertex.groups]
    return np.array(rows).reshape(-1, 3)


def _deform(rig: bpy.types.Object, matrices: dict[str, np.ndarray]) -> None:
    """Move each bone at rest, and the skin that it carries, by a matrix in the world."""
    for item in skin.meshes(rig):
        points, holder = _points(item), item
        while holder.parent not in (None, rig):
            holder = holder.parent
        if holder.parent_type == "BONE" and not item.find_armature():
            points = _moved(matrices[holder.parent_bone], points)
        elif len(rows := _weights(item)):
            vertices, groups, weights = rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2:]
            by_group = np.array([matrices.get(group.name, np.eye(4)) for group in item.vertex_groups])
            moves = np.zeros_like(points)
            np.add.at(moves, vertices, weights * (_moved(by_group[groups], points[vertices]) - points[vertices]))
            points += moves / np.maximum(np.bincount(vertices, weights[:, 0], len(points)), 1e-9)[:, None]
        item.data.vertices.foreach_set("co", _moved(np.linalg.inv(item.matrix_world), points).astype("f").ravel())
        item.data.update()
    world = np.array(rig.matrix_world)
    with _editing(rig) as bones:
        for bone in bones:
            bone.use_connect = False
        for bone in bones:
            matrix = np.linalg.inv(world) @ matrices[bone.name] @ world
            z_axis = matrix[:3, :3] @ bone.z_axis
            bone.head, bone.tail = _moved(matrix, np.array([bone.head, bone.tail]))
            bone.align_roll(z_axis.tolist())


def _reshape(body: Mutant, shapes: dict[str, np.ndarray]) -> None:
    """Give some bones a 3 by 3 matrix in the world. The others take their parents', and all stay joined up."""
    matrices: dict[str, np.ndarray] = {}
    # A foot follows its shin, even in a rig where it hangs from the root.
    carriers = {end: start for _, start, end in body.segments()}

    def matrix_of(name: str) -> np.ndarray:
        if name not in matrices:
            parent = carriers.get(name) or getattr(body.rig.data.bones[name].parent, "name", None)
            matrix = (matrix_of(parent) if parent else np.eye(4)).copy()
            head = _moved(matrix, body.at(name))
            matrix[:3, :3] = shapes.get(name, matrix[:3, :3])
            matrix[:3, 3] = head - matrix[:3, :3] @ body.at(name)
            matrices[name] = matrix
        return matrices[name]

    _deform(body.rig, {bone.name: matrix_of(bone.name) for bone in body.rig.data.bones})


def _turn(axis: np.ndarray, degrees: float) -> np.ndarray:
    return Rotation.from_rotvec(axis / np.linalg.norm(axis) * degrees, degrees=True).as_matrix()


def change_proportions(body: Mutant, chance: np.random.Generator) -> str:
    legs, arms, head, feet = np.exp(
        chance.uniform(np.log([0.7, 0.75, 0.8, 0.85]), np.log([1.3, 1.4, 2.0, _LARGEST_FEET]))
    )
    stretches = {role: limb * chance.uniform(0.9, 1.1) for limb, roles in ((legs, LEG), (arms, ARM)) for role in roles}
    # Hair grows with the head and sinks with shorter legs, and must stay off the floor.
    top, ankle = body.at(body.bones["head"]), body.at(body.bones["foot_left"])
    strands = body.rig.data.bones[body.bones["head"]].children_recursive
    hair = max((top[2] - body.at(bone.name)[2] for bone in strands), default=0)
    head = min(head, 0.85 * (top[2] - ankle[2] + (legs - 1) * body.leg_length) / max(hair, 1e-9))
    shapes = {body.bones["head"]: head * np.eye(3)}
    shapes |= dict.fromkeys(body.pair("foot"), feet * np.eye(3)) | dict.fromkeys(body.pair("hand"), np.eye(3))
    shapes |= dict.fromkeys(body.pair("forearm"), np.eye(3))
    for role, start, end in body.segments():
        along = body.at(end) - body.at(start)
        shapes[start] = np.eye(3) + (stretches[role] - 1) * np.outer(along, along) / (along @ along)
    _reshape(body, shapes)
    return f"legs x{legs:.2f}, arms x{arms:.2f}, head x{head:.2f}"


def change_rest_pose(body: Mutant, chance: np.random.Generator) -> str:
    """Raise or lower the arms, bend the elbows and the knees, and part the legs. The soles stay level."""
    forward, left = body.axes
    drop, reach, elbow = chance.uniform([-20, -10, 0], [80, 30, 50])
    spread, knee = chance.uniform([-1, 0], [10, 12])
    shapes = dict.fromkeys(body.pair("foot"), np.eye(3))
    for sign, side in zip((1, -1), SIDES, strict=True):
        upper, forearm, thigh, shin = (body.bones[f"{role}_{side}"] for role in (*ARM[:2], *LEG[:2]))
        along = body.at(forearm) - body.at(upper)
        dropped = np.degrees(np.arctan2(-along[2], sign * along @ left))
        shapes[upper] = _turn(UP, -sign * reach) @ _turn(forward, -sign * (drop - dropped))
        shapes[forearm] = _turn(np.cross(shapes[upper] @ along, forward), elbow) @ shapes[upper]
        shapes[thigh] = _turn(forward, sign * spread) @ _turn(left, -knee)
        shapes[shin] = _turn(forward, sign * spread) @ _turn(left, knee)
    _reshape(body, shapes)
    return f"arms {drop:.0f} deg down, legs {spread:.0f} deg apart, knees {2 * knee:.0f} deg"


def insert_twist_bones(body: Mutant, chance: np.random.Generator) -> str:
    """Split the limbs' segments into two or three bones, in the chain or beside it, and share out their skin."""
    in_chain, count = chance.random() < 0.7, int(chance.integers(1, 3))
    shares = (np.arange(count) + 1 + chance.uniform(-0.2, 0.2)) / (count + 1)
    to_armature, splits = np.linalg.inv(body.rig.matrix_world), []
    for _, start, end in body.segments():
        if body.rig.data.bones[end].parent.name == start:
            splits.append((start, end, body.at(start), body.at(end) - body.at(start)))
    with _editing(body.rig) as bones:
        for start, end, origin, along in splits:
            parent = bones[start]
            for index, share in enumerate(shares):
                bone = bones.new(f"{start}.{index + 1:03}")
                bone.head, bone.tail = _moved(to_armature, origin + np.outer([share, 1], along))
                bone.parent = parent
                parent = bone if in_chain else parent
            bones[end].use_connect = False
            bones[end].parent = parent
    for item in skin.meshes(body.rig):
        points, rows = _points(item), _weights(item)
        for start, _, origin, along in splits:
            if group := item.vertex_groups.get(start):
                own = rows[rows[:, 1] == group.index]
                parts = np.searchsorted(shares, (points[own[:, 0].astype(int)] - origin) @ along / (along @ along))
                for index in range(count):
                    twist = item.vertex_groups.new(name=f"{start}.{index + 1:03}")
                    for vertex, _, weight in own[parts == index + 1]:
                        twist.add([int(vertex)], weight, "REPLACE")
                item.vertex_groups[start].remove(own[parts > 0, 0].astype(int).tolist())
    return f"{count} twist bones {'in' if in_chain else 'beside'} each segment"


def hang_from_root(body: Mutant, chance: np.random.Generator) -> str:
    """Hang the feet, and at times the thighs or the hands, from the rig's first bone or from nothing."""
    roles = [["foot"], ["foot"], ["thigh"], ["foot", "hand"], ["foot", "thigh"]][chance.integers(5)]
    has_parent = chance.random() < 0.6
    with _editing(body.rig) as bones:
        root = bones[body.bones["head"]].parent_recursive[-1]
        for name in (name for role in roles for name in body.pair(role)):
            bones[name].use_connect = False
            bones[name].parent = root if has_parent else None
    return f"{' and '.join(roles)} from {'the root' if has_parent else 'nothing'}"


def change_rolls(body: Mutant, chance: np.random.Generator) -> str:
    with _editing(body.rig) as bones:
        for bone in bones:
            bone.roll = chance.uniform(-np.pi, np.pi)
    return "rolls"


def _add_strands(body: Mutant, name: str, parent: str, strands: list[np.ndarray], radius: float) -> None:
    """Add a chain of bones along each line of points in the world, skinned to a thin tube."""
    rig, ring = body.rig, radius * np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (-1, -1, -1)])
    owners, points, faces = [], [], []
    with _editing(rig) as bones:
        for index, strand in enumerate(strands):
            bone = bones[parent]
            for link, ends in enumerate(pairwise(strand)):
                previous, bone = bone, bones.new(f"{name}{index}.{link}")
                bone.head, bone.tail = _moved(np.linalg.inv(rig.matrix_world), np.array(ends))
                bone.parent = previous
                first = len(points)
                points += [(centre + corner).tolist() for centre in np.linspace(*ends, 4) for corner in ring]
                faces += [
                    [first + 4 * row + corner for row, corner in ((at, i), (at, j), (at + 1, j), (at + 1, i))]
                    for at in range(3)
                    for i, j in pairwise([0, 1, 2, 3, 0])
                ]
                owners.append((bone.name, list(range(first, len(points)))))
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points, [], faces)
    item = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(item)
    for owner, vertices in owners:
        item.vertex_groups.new(name=owner).add(vertices, 1.0, "REPLACE")
    item.modifiers.new("Armature", "ARMATURE").object = rig
    bpy.context.view_layer.update()


def _strand(start: np.ndarray, end: np.ndarray, bulge: np.ndarray, links: int) -> np.ndarray:
    shares = np.linspace(0, 1, links + 1)[:, None]
    return start + shares * (end - start) + np.sin(np.pi * shares) * bulge


def add_hair(body: Mutant, chance: np.random.Generator) -> str:
    """Add a ponytail or two, which may reach the shins."""
    (forward, left), leg, head = body.axes, body.leg_length, body.at(body.bones["head"])
    tip = body.at(body.bones["foot_left"])[2] + leg * chance.uniform(0.25, 1.2)
    links, width, signs = (
        int(chance.integers(3, 8)),
        chance.uniform(0.1, 0.45),
        [(0,), (1, -1), (1, -1)][chance.integers(3)],
    )
    strands = []
    for sign in signs:
        start = head + leg * (0.12 * sign * left - 0.08 * forward + 0.15 * UP)
        end = (start + leg * (width * sign * left - 0.2 * forward)) * [1, 1, 0] + tip * UP
        strands.append(_strand(start, end, 0.08 * leg * (sign * left - forward), links))
    _add_strands(body, "strand", body.bones["head"], strands, 0.03 * leg)
    return f"{len(signs)} tails of hair"


def _fork(body: Mutant, role: str) -> str:
    one, other = ([bone.name for bone in body.rig.data.bones[name].parent_recursive] for name in body.pair(role))
    return next(name for name in one if name in other)


def add_skirt(body: Mutant, chance: np.random.Generator) -> str:
    (forward, left), leg = body.axes, body.leg_length
    hips = np.array([body.at(name) for name in body.pair("thigh")])
    radius, length, links = (
        0.8 * np.linalg.norm(hips[0] - hips[1]),
        chance.uniform(0.4, 0.85),
        int(chance.integers(2, 5)),
    )
    outward = [np.cos(angle) * forward + np.sin(angle) * left for angle in np.radians(np.arange(30, 360, 60))]
    starts = [hips.mean(axis=0) + radius * each + 0.05 * leg * UP for each in outward]
    strands = [
        _strand(start, start + leg * (0.12 * each - length * UP), 0.02 * leg * each, links)
        for start, each in zip(starts, outward, strict=True)
    ]
    _add_strands(body, "panel", _fork(body, "thigh"), strands, 0.03 * leg)
    return "a skirt"


def add_wings(body: Mutant, chance: np.random.Generator) -> str:
    (forward, left), leg = body.axes, body.leg_length
    shoulders = np.array([body.at(name) for name in body.pair("upper_arm")])
    width = np.linalg.norm(shoulders[0] - shoulders[1])
    span, rise, links = chance.uniform(0.5, 1.1), chance.uniform(-0.2, 0.5), int(chance.integers(3, 5))
    strands = []
    for sign in (1, -1):
        start = shoulders.mean(axis=0) + width * (0.2 * sign * left - 0.35 * forward - 0.15 * UP)
        strands.append(
            _strand(start, start + leg * span * (sign * left - 0.4 * forward + rise * UP), 0.1 * leg * UP, links)
        )
    _add_strands(body, "pinion", _fork(body, "upper_arm"), strands, 0.04 * leg)
    return "wings"


def add_helpers(body: Mutant, chance: np.random.Generator) -> str:
    """Add IK targets and poles that carry no skin, and a staff that is parented to a hand or a forearm."""
    (forward, _), leg, rig = body.axes, body.leg_length, body.rig
    targets = [(body.at(name), name) for role in ("foot", "hand") for name in body.pair(role)]
    targets += [(body.at(name) + leg * forward / 2, name) for name in body.pair("shin")]
    holder = body.bones.get("hand_right", body.bones["forearm_right"])
    grip = body.at(holder)
    with _editing(rig) as bones:
        root = bones[body.bones["head"]].parent_recursive[-1] if chance.random() < 0.5 else None
        for place, name in targets:
            bone = bones.new(f"IK {name}")
            bone.head, bone.tail = _moved(np.linalg.inv(rig.matrix_world), np.array([place, place - leg * forward / 5]))
            bone.parent = root
    bpy.ops.mesh.primitive_cylinder_add(vertices=6, radius=leg / 50, depth=leg / 2, location=grip + leg / 5 * UP)
    staff, matrix = bpy.context.object, bpy.context.object.matrix_world.copy()
    staff.parent, staff.parent_type, staff.parent_bone = rig, "BONE", holder
    bpy.context.view_layer.update()
    staff.matrix_world = matrix
    bpy.context.view_layer.update()
    return "IK helpers and a staff"


def remove_bones(body: Mutant, chance: np.random.Generator) -> str:
    """Remove the toes, the fingers, the hands or the neck. Their skin goes to the bones that they hung from."""
    bones, part = body.rig.data.bones, ("toes", "fingers", "hands", "neck")[chance.integers(4)]
    if part == "neck":
        chest = _fork(body, "upper_arm")
        removed = list(takewhile(lambda bone: bone.name != chest, bones[body.bones["head"]].parent_recursive))
    else:
        ends = [bones[name] for name in body.pair("foot" if part == "toes" else "hand")]
        removed = [bone for end in ends for bone in end.children_recursive] + ends * (part == "hands")
    heirs = {bone.name: next(each.name for each in bone.parent_recursive if each not in removed) for bone in removed}
    for item in skin.meshes(body.rig):
        rows, groups = _weights(item), item.vertex_groups
        for name in heirs.keys() & set(groups.keys()):
            heir = groups.get(heirs[name]) or groups.new(name=heirs[name])
            for vertex, _, weight in rows[rows[:, 1] == groups[name].index]:
                heir.add([int(vertex)], weight, "ADD")
        for name in heirs.keys() & set(groups.keys()):
            groups.remove(groups[name])
    with _editing(body.rig) as edit_bones:
        for item in body.rig.children:
            item.parent_bone = heirs.get(item.parent_bone, item.parent_bone)
        for name in heirs:
            for child in edit_bones[name].children:
                child.use_connect = False
            edit_bones.remove(edit_bones[name])
    body.bones = {role: name for role, name in body.bones.items() if name not in heirs}
    return f"no {part}"


def turn_rest_pose(body: Mutant, rotation: np.ndarray) -> None:
    """Turn the bones and the skin about the origin, leaving the objects as they are."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation
    _deform(body.rig, dict.fromkeys(body.rig.data.bones.keys(), matrix))


def turn_about(body: Mutant, chance: np.random.Generator) -> str:
    degrees = 90 * int(chance.integers(1, 4))
    turn_rest_pose(body, _turn(UP, degrees))
    return f"turned {degrees} deg"


def rename(body: Mutant, chance: np.random.Generator) -> str:
    """Give every bone a name of random consonants. Blender renames the vertex groups to match."""
    letters = np.array(list("bcdfgjmnpqsvxz"))
    names = {bone.name: "".join(chance.choice(letters, 9)) for bone in body.rig.data.bones}
    for old, new in names.items():
        body.rig.data.bones[old].name = new
    body.bones = {role: names[name] for role, name in body.bones.items()}
    return "noise for names"


# In the order in which they are made, with the likelihood of each.
MUTATIONS = {
    change_proportions: 0.5,
    change_rest_pose: 0.5,
    add_hair: 0.5,
    add_skirt: 0.25,
    add_wings: 0.15,
    remove_bones: 0.25,
    add_helpers: 0.25,
    insert_twist_bones: 0.5,
    turn_about: 0.25,
    hang_from_root: 0.4,
    change_rolls: 0.5,
    rename: 0.75,
}
