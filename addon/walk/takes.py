"""Finds the skeleton and the takes in what one of Blender's importers has made, and samples them."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import bpy

from ...core.clips import bvh
from ...core.errors import Refusal
from ...core.rig.skeleton import Motion
from .. import scene, versions
from . import actions, object_motion, rigs, sampling
from .object_motion import Take

_SLOWEST_RATE = 24.0  # Hz; sparse keys are sampled at least this often
_FEWEST_JOINTS = 6  # animated objects; fewer are props, and cannot be a pair of legs and what they carry
_NUMBERED = re.compile(r"(.*)\.\d{3}", re.DOTALL)

_Sampler = Callable[[Take, float], Motion]  # takes the samples a second


class Imported:
    """What is added to an empty scene after this is made."""

    def __init__(self, scratch: bpy.types.Scene) -> None:
        self._scene = scratch
        self._old_actions = set(bpy.data.actions)
        self._action_names, self._object_names = set(bpy.data.actions.keys()), set(bpy.data.objects.keys())

    def unkeyed_armature(self) -> str | None:
        """Return the file's name for the armature, if it has no keys on the object itself."""
        rig = self._armature()
        if not rig:
            return None
        own = (action for action in self._actions() if rig.name in versions.slot_names(action))
        is_keyed = any(versions.action_curves(action, rig).find("location") for action in own)
        return None if is_keyed else _file_name(rig.name, self._object_names)

    def _armature(self) -> bpy.types.Object | None:
        armatures = (item for item in self._scene.objects if item.type == "ARMATURE")
        return max(armatures, key=lambda item: len(item.data.bones), default=None)

    def _actions(self) -> list[bpy.types.Action]:
        return [action for action in bpy.data.actions if action not in self._old_actions]

    def motions(self, stem: str) -> dict[str, Motion | Refusal]:
        """Return each take at the rate of its keys, by a clip name that starts with `stem`."""
        self._scene.view_layers[0].update()
        rig = self._armature()
        played = [action for action in self._actions() if rig and actions.animated_bones(action, rig)]
        takes, sample = self._of_armature(rig, played) if rig and played else self._of_objects(bool(rig))
        motions: dict[str, Motion | Refusal] = {}
        for name, take in takes.items():
            spacing = min(sampling.key_spacing(action, item) for item, action in take.items())
            name = stem if len(takes) == 1 else f"{stem} {name}"
            try:
                motions[name] = sample(take, max(round(self._fps / spacing, 2), _SLOWEST_RATE))
            except Refusal as cause:
                motions[name] = cause
        return motions

    @property
    def _fps(self) -> float:
        return scene.frame_rate(self._scene)

    def _of_armature(self, rig: bpy.types.Object, played: list[bpy.types.Action]) -> tuple[dict[str, Take], _Sampler]:
        _require_few_joints(len(rig.data.bones))
        skeleton = rigs.read_rest_pose(rig).skeleton
        # These formats store joints, not bones, so the tails are only the importer's guess.
        skeleton = replace(skeleton, tips=0 * skeleton.tips)
        by_take = self._takes(object_motion.lineage(rig))
        travels = {take[rig]: take for take in by_take.values() if rig in take}

        def sample(take: Take, rate: float) -> Motion:
            frames = sampling.frames_of(take[rig], self._fps, rate)
            motion = sampling.read_motion(rig, skeleton, take[rig], self._fps, rate, frames)
            return object_motion.carried(rig, motion, travels.get(take[rig], {}), frames)

        return {name: {rig: action} for name, action in zip(_short_names(played, rig), played, strict=True)}, sample

    def _of_objects(self, has_armature: bool) -> tuple[dict[str, Take], _Sampler]:
        """Take the tree with the most animated objects as a skeleton."""
        lineages = {item: object_motion.lineage(item) for item in self._scene.objects}
        roots = Counter(lineage[0] for item, lineage in lineages.items() if item.animation_data)
        root, count = roots.most_common(1)[0] if roots else (None, 0)
        if count < _FEWEST_JOINTS:
            raise Refusal("its skeleton has no animation" if has_armature else "it has no skeleton")
        joints = sorted((item for item in lineages if lineages[item][0] == root), key=lambda item: len(lineages[item]))
        _require_few_joints(len(joints))
        skeleton = object_motion.skeleton_of(joints, [_file_name(item.name, self._object_names) for item in joints])

        def sample(take: Take, rate: float) -> Motion:
            longest = max(take.values(), key=lambda action: action.frame_range[1] - action.frame_range[0])
            return object_motion.motion_of(joints, skeleton, take, sampling.frames_of(longest, self._fps, rate), rate)

        return self._takes(joints), sample

    def _takes(self, items: list[bpy.types.Object]) -> dict[str, Take]:
        """Return the actions that these objects play together, by the name of their take."""
        takes: dict[str, dict] = {}
        named = [(_file_name(action.name, self._action_names), action) for action in self._actions()]
        for item in items:
            for name, action in _actions_by_take(item, named).items():
                takes.setdefault(name, {})[item] = action
        return dict(takes)


def _actions_by_take(item: bpy.types.Object, named: list[tuple[str, bpy.types.Action]]) -> dict[str, bpy.types.Action]:
    """Each importer has its own way to say which action is whose."""
    tracks = item.animation_data.nla_tracks if item.animation_data else ()
    if stashed := {track.name: track.strips[0].action for track in tracks if track.strips}:  # glTF
        return stashed
    prefix = f"{item.name}|"
    if prefixed := {name.removeprefix(prefix): action for name, action in named if name.startswith(prefix)}:
        return prefixed  # the older FBX importer
    return {name: action for name, action in named if item.name in versions.slot_names(action)}


def _file_name(name: str, taken: set[str]) -> str:
    """Return a name without the number that Blender adds when the user's file has that name already."""
    numbered = _NUMBERED.fullmatch(name)
    return numbered[1] if numbered and numbered[1] in taken else name


def _require_few_joints(count: int) -> None:
    if count > bvh.MOST_JOINTS:
        raise Refusal(f"it has more than {bvh.MOST_JOINTS} joints")


def _short_names(animations: list[bpy.types.Action], rig: bpy.types.Object) -> list[str]:
    """Return the parts in which the actions' names differ. Exporters add the armature's name and a layer's."""
    split_names = [action.name.removesuffix(f"_{rig.name}").split("|") for action in animations]
    common = {rig.name, *set.intersection(*map(set, split_names))}
    short = [" ".join(part for part in parts if part not in common) for parts in split_names]
    is_usable = all(short) and len(set(short)) == len(short)
    return short if is_usable else [action.name for action in animations]
