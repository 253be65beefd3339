"""Seeded scenes that mix what artists do to their objects, with random buttons pressed in them."""

from dataclasses import dataclass

import bpy
import checkout
import numpy as np
import snapshots
import stacks
from stacks import at_keys, drive, moving_parent, played, press, push_down
from stage import animate, box, curve, curves, launcher, link, plane, select
from walking import MANNEQUIN, mannequin

RELEASE, LATER = 30, 120  # frames into the shot; the artist's later animation begins on the second


@dataclass
class ThrowRequest:
    chance: np.random.Generator
    at: int  # the shot's frame zero
    metre: float

    @property
    def rounding(self):
        """Late in a timeline, a handle's frame is held only to a sixteenth."""
        return (1e-3 if self.at > 100_000 else 2e-4) * self.metre

    def place(self, reach=2):
        return self.chance.uniform((-reach, -reach, 0.5), reach) * self.metre

    def key(self, item, frames, path="location"):
        kind = str(self.chance.choice(["BEZIER", "BEZIER", "LINEAR", "CONSTANT", "BOUNCE"]))
        size = len(getattr(item, path))
        values = (self.place() if "location" in path else self.chance.uniform(0.3, 1, size) for _ in frames)
        animate(item, path, {self.at + frame: value for frame, value in zip(frames, values, strict=True)}, kind)

    def some(self, things, most):
        return [str(name) for name in self.chance.choice(list(things), self.chance.integers(most + 1), replace=False)]


def a_shot(seed):
    chance, scene = np.random.default_rng(seed), bpy.context.scene
    at, unit = int(chance.choice([0, 0, 0, 1000, 864_000])), float(chance.choice([1, 1, 1, 0.01]))
    scene.unit_settings.scale_length = unit
    if unit != 1 and chance.random() < 0.5:
        scene.gravity = (0, 0, -9.81 / unit)
    stretch = 2 if at < 10_000 and chance.random() < 0.2 else 1
    scene.render.frame_map_new = 100 * stretch
    scene.frame_end, scene.frame_start = (at + 160) * stretch, (at + 1) * stretch
    shot, floor = ThrowRequest(chance, at, 1 / unit), plane(half=40 / unit)
    for name in shot.some(FLOORS, 2):
        FLOORS[name](shot, floor)
    return shot, floor


def keyed_material(shot, floor):
    floor.data.materials.append(material := bpy.data.materials.new("Grass"))
    animate(material, "roughness", {shot.at + 1: 0.1, shot.at + 90: 0.9})


def cutter(shot, _):
    box("Cutter", np.array([9, 9, 0.3]) * shot.metre, hide_render=True)


def cart(shot, _):
    animate(
        box("Cart", shot.metre),
        "location",
        {shot.at + 1: (30 * shot.metre, 0, 0), shot.at + 90: (0, 30 * shot.metre, 0)},
    )


def flag(shot, _):
    cache = box("Flag", shot.metre, location=(-30 * shot.metre, 0, 0)).modifiers.new("Cloth", "CLOTH").point_cache
    cache.frame_start, cache.frame_end = min(shot.at, 1000) + 1, min(shot.at, 1000) + 50


def as_a_hidden_proxy(floor):
    (proxies := bpy.data.collections.new("Proxies")).objects.link(floor)
    floor.hide_viewport = floor.hide_render = True
    return proxies


FLOORS = {
    "keyed material": keyed_material,
    "collision": lambda _, floor: floor.modifiers.new("Collision", "COLLISION"),
    "idle driver": lambda _, floor: drive(floor, "location", 2, "frame * 0"),
    "armature parent": lambda _, floor: setattr(floor, "parent", link("Set", bpy.data.armatures.new("Set"))),
    "cutter": cutter,
    "cart": cart,
    "a cloth": flag,
}


def a_strip(frames, **settings):
    def add(shot, item):
        data = item.animation_data_create()
        if data.action:
            push_down(item)
        shot.key(item, frames)
        push_down(item, **settings)

    return add


def on_keys(change):
    def add(shot, item):
        shot.key(item, (1, 18))
        change(item)

    return add


def blended(**settings):
    def add(shot, item):
        a_strip((1, 15))(shot, item)
        shot.key(item, (1, 20))
        for name, value in settings.items():
            setattr(item.animation_data, name, value)

    return add


def on_a_track(name):
    def add(shot, item):
        a_strip((2, 16))(shot, item)
        setattr(item.animation_data.nla_tracks[-1], name, True)

    return add


def shared_action(shot, item):
    shot.key(item, (1, 12))
    versions, twin = checkout.module("addon.versions"), link("Twin")
    versions.assign_action(twin, item.animation_data.action)
    if bpy.app.version >= (4, 4) and shot.chance.random() < 0.7:
        twin.animation_data.action_slot = item.animation_data.action.slots.new("OBJECT", "Twin")
        shot.key(twin, (1, 40, 70))


def rotation_path(item):
    return checkout.module("addon.keys").rotation_path(item.rotation_mode)


STACKS = {
    "earlier keys": lambda shot, item: shot.key(item, (1, 9, 21)),
    "a key on the release": lambda shot, item: shot.key(item, (4, RELEASE)),
    "keys all through": lambda shot, item: shot.key(item, (3, 22, 41, LATER, 140)),
    "turning keys": lambda shot, item: shot.key(item, (2, 35, LATER), rotation_path(item)),
    "an earlier strip": a_strip((1, 20)),
    "a later strip": a_strip((LATER, 140), extrapolation="HOLD_FORWARD"),
    "a strip that ends": a_strip((5, 15), extrapolation="NOTHING"),
    "an added strip": a_strip((1, 10), blend_type="ADD"),
    "combine": blended(action_blend_type="COMBINE"),
    "half influence": blended(action_influence=0.5),
    "no extrapolation": blended(action_extrapolation="NOTHING"),
    "NLA off": blended(use_nla=False),
    "solo": on_a_track("is_solo"),
    "a muted track": on_a_track("mute"),
    "muted curves": on_keys(lambda item: [setattr(each, "mute", True) for each in curves(item)]),
    "noise": on_keys(lambda item: curves(item)[0].modifiers.new("NOISE")),
    "cycles": on_keys(lambda item: curves(item)[1].modifiers or curves(item)[1].modifiers.new("CYCLES")),
    "a slope": on_keys(lambda item: setattr(curves(item)[2], "extrapolation", "LINEAR")),
    "samples": on_keys(stacks.to_samples),
    "a shared action": shared_action,
    "a driver": lambda shot, item: drive(item, "location", 1, f"sin((frame - {shot.at}) / 9) * {shot.metre}"),
    "a turning driver": lambda shot, item: drive(item, rotation_path(item), 2, f"(frame - {shot.at}) / 40"),
    "a delta": lambda shot, item: setattr(item, "delta_location", shot.place()),
    "a turned delta": lambda _, item: setattr(item, "delta_rotation_euler", (0, 0, 0.7)),
    "a keyed delta": lambda shot, item: shot.key(item, (1, 25), "delta_location"),
    "a moving parent": lambda shot, item: moving_parent(item, shot.at, shot.metre),
    "a constraint": lambda shot, item: setattr(
        item.constraints.new("COPY_LOCATION"), "target", link("Anchor", location=shot.place())
    ),
}
_LAST = ("samples", "noise", "cycles", "a slope", "muted curves")  # Blender inserts no key into some of these


def furnish(shot, item, table):
    names = sorted(shot.some(table, 4), key=lambda name: _LAST[::-1].index(name) if name in _LAST else -1)
    for name in names:
        table[name](shot, item)
    return names


def attempt(name, item, excuse):
    """Return whether the button did its work. A refusal must be for the one true reason, and change nothing."""
    select(item)
    before = snapshots.snapshot(), stacks.work()
    try:
        press(name, item)
    except RuntimeError as error:
        assert excuse and excuse in str(error) and "Traceback" not in str(error), str(error)
        assert not snapshots.differences(before[0], snapshots.snapshot())
        assert stacks.work() == before[1]
        return False
    return True


def is_intact(then, names=None):
    (actions, drivers, strips), (now, now_drivers, now_strips) = then, stacks.work()
    for name in actions if names is None else names:
        assert now.get(name) == actions[name], f"the action {name} has changed"
    assert drivers <= now_drivers
    assert strips <= now_strips


def a_throw(seed):
    shot, floor = a_shot(seed)
    chance, at = shot.chance, shot.at
    made = launcher(
        shot.place(1) + np.array([0, 0, shot.metre]), start_frame=at + RELEASE, duration=1.5, volley_count=3
    )
    ball = made.arcstride_throw.projectile
    ball.rotation_mode, made.arcstride_throw.spin = str(chance.choice(["QUATERNION", "XYZ", "ZXY"])), (3, 9, 0)
    names = furnish(shot, ball, STACKS)
    if chance.random() < 0.2:
        made.arcstride_throw.colliders = as_a_hidden_proxy(floor)
    everyone = [item for item in bpy.data.objects if item != floor and (item.animation_data or item.parent)]
    frames = at + np.r_[np.arange(1, RELEASE, 1.5), np.arange(LATER, 150, 5)]
    pristine, work = {item: played(item, frames) for item in everyone}, stacks.work()
    laid_into = ball.animation_data and ball.animation_data.action and ball.animation_data.action.name
    arranged, is_baked, theirs = stacks.arrangement(ball), False, []
    lines = {}
    # Frames count as outside only if the artist's own animation is what moves the ball on them.
    outside = (
        np.ptp(pristine[ball][frames < at + RELEASE], axis=0).any() & (frames < at + RELEASE)
        if ball in pristine
        else None
    )
    next(at_keys([at + chance.integers(1, 100)]))

    for button in ["bake_throw", *chance.choice(["predict", "bake_throw", "bake_volley", "clear_bake"], 3)]:
        made.arcstride_throw.speed = chance.uniform(3, 8) * shot.metre
        if chance.random() < 0.3:  # an edit that only a change of frame evaluates
            floor.delta_location.z = chance.uniform(-0.2, 0) * shot.metre
            next(at_keys([at + chance.integers(1, 100)]))
        if button == "clear_bake" and not is_baked:
            continue
        if not attempt(button, made, "constraint" * ("a constraint" in names)):
            continue
        is_baked = button != "clear_bake" and (is_baked or button != "predict")
        if button.startswith("bake"):
            throws = [item for item in bpy.data.objects if item.arcstride_throw.is_launcher and item not in theirs]
            for each in throws if button == "bake_volley" else [made]:
                assert stacks.miss(each) < 1e-3, (names, button)
        if button != "clear_bake":
            landing = stacks.prediction(made).flight.contacts[0].position[2]
            assert abs(landing - 0.1 - floor.delta_location.z / shot.metre) < 1e-4, "it meets the floor as it now is"
            drawn = made.arcstride_throw.curve
            assert all(line != drawn and len(line.data.splines[0].points) == count for line, count in lines.items())
            if chance.random() < 0.3:
                drawn.name, lines[drawn] = "Trail", len(drawn.data.splines[0].points)
        for item, poses in pristine.items():
            chosen = outside if item == ball and is_baked else slice(None)
            assert np.allclose(played(item, frames)[chosen], poses[chosen], atol=shot.rounding), (
                names,
                button,
                item.name,
            )
        if (
            is_baked
            and names
            and set(names) <= {"keys all through", "a later strip", "earlier keys", "an earlier strip"}
        ):
            later = (frames >= at + LATER) & bool({"keys all through", "a later strip"} & set(names))
            assert np.allclose(played(ball, frames)[later], pristine[ball][later], atol=shot.rounding), names
        is_intact(work, [name for name in work[0] if name != laid_into])
        assert all(item.name in bpy.data.objects for item in theirs)
        if members := [item for item in bpy.data.objects if item.arcstride_throw.volley_of and item not in theirs]:
            theirs += [members[0], link("Camera", parent=members[0].arcstride_throw.projectile)]
    if is_baked:
        press("clear_bake", made)
    if "a shared action" not in names:  # then the ball has a copy of its own
        is_intact(work)
        assert stacks.arrangement(ball) == arranged, names
    for item, poses in pristine.items():
        assert np.allclose(played(item, frames), poses, atol=shot.rounding), (names, "cleared")
    return names


def on_bone(bone, change, path="location"):
    def add(shot, rig):
        if (data := rig.animation_data) and data.action and any(each.sampled_points for each in curves(rig)):
            push_down(rig)
        shot.key(rig.pose.bones[bone], (1, 20), path)
        change(rig)

    return add


def set_on_data(**settings):
    def change(rig):
        push_down(rig)
        for name, value in settings.items():
            setattr(rig.animation_data, name, value)

    return change


def finger_keys(shot, rig):
    animate(rig.pose.bones["finger"], "location", {shot.at + 1: (0, 0, 0), shot.at + 150: (0, 0.1 * shot.metre, 0)})


_OBJECTS = ("earlier keys", "an earlier strip", "combine", "half influence", "solo", "NLA off", "a driver", "noise")
WALK_STACKS = {
    name: STACKS[name] for name in (*_OBJECTS, "a delta", "a turned delta", "a keyed delta", "a moving parent")
} | {
    "finger keys": finger_keys,
    "hip keys": on_bone("hips", lambda _: None),
    "a strip on the thigh": on_bone("thigh.L", push_down),
    "a strip on the chest": on_bone("chest", push_down, "rotation_quaternion"),
    "an empty combine layer": on_bone("hips", set_on_data(action_blend_type="COMBINE")),
    "an empty half layer": on_bone("root", set_on_data(action_influence=0.5)),
    "sampled hips": on_bone("hips", stacks.to_samples),
    "a posed shin": lambda shot, rig: setattr(rig.pose.bones["shin.R"], "location", shot.place(1) / 9),
    "a driven thigh": lambda _, rig: drive(rig.pose.bones["thigh.R"], "rotation_quaternion", 2, "0.6"),
}
TOUCHES = {
    "untouched": lambda rig, action: None,
    "renamed": lambda rig, action: setattr(action, "name", "Approved"),
    "marked": lambda rig, action: action.pose_markers.new("Look"),
    "re-keyed": lambda rig, action: setattr(stacks.channels(action)[4].keyframe_points[0].co, "y", 0.01),
    "pushed down": lambda rig, action: rig.animation_data.action == action and push_down(rig),
}


def with_a_finger(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    finger, hand = rig.data.edit_bones.new("finger"), rig.data.edit_bones["hand.L"]
    finger.head, finger.tail, finger.parent = hand.tail, hand.tail + hand.vector / 2, hand
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def poses(rig, frames):
    return np.array(
        [[(rig.matrix_world @ rig.pose.bones[name].head)[:] for name in MANNEQUIN] for _ in at_keys(frames)]
    )


def newest_walk(known):
    (action,) = [action for action in bpy.data.actions if "arcstride_walk" in action and action not in known]
    return action


def a_walk(seed):
    shot, floor = a_shot(seed)
    chance, at, metre = shot.chance, shot.at, shot.metre
    rig = with_a_finger(mannequin(24))
    if chance.random() < 0.2:
        rig.arcstride_character.ground = as_a_hidden_proxy(floor)
    character, lift = rig.arcstride_character, np.array([0, 0, 0.25])  # the path floats, so only the floor is ground
    ways = [(np.array([(0, y, 0), (1.2, y + 0.2, 0), (2.4, y, 0)]) + lift) * metre for y in (0, 3)]
    paths, starts = [curve(way) for way in ways], [at + RELEASE, at + 170]
    looks, truths = [start + np.arange(0, 60, 7) for start in starts], []
    for path, start, frames in zip(paths, starts, looks, strict=True):
        character.path, character.start_frame = path, start
        assert bpy.ops.arcstride.match_path(afresh=True) == {"FINISHED"}
        truths.append(poses(rig, frames))
        assert abs(truths[-1][:, 7:9, 2].min() / metre - 0.02) < 0.015, "the toes are on the floor"
        bpy.data.actions.remove(rig.animation_data.action)
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    for clip in character.clips:
        clip.action.name += " clip"
    names = furnish(shot, rig, WALK_STACKS)
    character.travel, character.use_strip = str(chance.choice(["HIPS", "ROOT", "OBJECT"])), bool(chance.random() < 0.3)
    earlier = at + np.arange(1, RELEASE, 3.5)
    pristine, finger = poses(rig, earlier), [rig.pose.bones["finger"].location[:] for _ in at_keys(looks[0])]
    work = stacks.work()
    own = [name for name in work[0] if not name.endswith(" clip")]
    moves = np.ptp(pristine, axis=0).any() and not set(names) <= {
        "a moving parent",
        "a driver",
        "a keyed delta",
        "a delta",
        "a turned delta",
        "a posed shin",
        "finger keys",
        "a driven thigh",
    }
    next(at_keys([at + chance.integers(1, 100)]))

    for index, (path, start) in enumerate(zip(paths, starts, strict=True)):
        character.path, character.start_frame, character.plan = path, start, ""
        for button in ["match_path", *chance.choice(["match_path", "bake_again"], chance.integers(2))]:
            known = set(bpy.data.actions)
            if not attempt(
                button, rig, "driver of rotation_quaternion on its bone 'thigh.R'" * ("a driven thigh" in names)
            ):
                return names
            for truth, frames in zip(truths[: index + 1], looks, strict=False):
                assert np.abs(poses(rig, frames) - truth).max() < 1e-3 * metre, (names, button, index, character.travel)
            assert not moves or np.abs(poses(rig, earlier) - pristine).max() < shot.rounding, (names, button)
            assert np.allclose(
                [rig.pose.bones["finger"].location[:] for _ in at_keys(looks[0])], finger, atol=1e-5 * metre
            ), names
            is_intact(work, own)
        if not index:
            action, touch = newest_walk(known), str(chance.choice(list(TOUCHES)))
            TOUCHES[touch](rig, action)
            truths[0], names = poses(rig, looks[0]), [*names, touch]
            own.append(action.name)
            work[0][action.name] = stacks.contents_of(action)
    return names


def check(seed):
    """Every fifth scene has a walk."""
    return a_throw(seed) if seed % 5 else a_walk(seed)
