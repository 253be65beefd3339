"""Adds clips to a character, from files or from actions that are already in the .blend.

A clip of the character's own skeleton becomes an action that plays on it. Any other is kept on a
hidden armature of its own, and retargeted when the database is built, by the mapping as it is then.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np

from ...core.clips.conform import Overrides, Upright, upright
from ...core.clips.rest_pose import figure_from
from ...core.errors import Refusal
from ...core.rig.retarget import is_same_rig, retarget_same_rig
from ...core.rig.skeleton import Motion
from .. import Job, scene
from ..formats import FORMAT
from ..subjects import holder
from . import actions, clip_files, rigs

_ONLY_A_POSE = "it holds a single pose, not a motion"
_LONGEST_BONE, _FARTHEST = 1e3, 1e5  # in lengths of the legs


@dataclass
class Outcome:
    added: int = 0
    refusals: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def import_files(
    context: bpy.types.Context, rig: bpy.types.Object | None, paths: Sequence[Path], overrides: Overrides
) -> Job[Outcome]:
    """Import every usable file, onto a new character if `rig` is None. Refuse if none is usable."""
    if not paths:
        raise Refusal("no BVH, FBX or glTF file was chosen")
    outcome = Outcome()
    loaded: list[tuple[str, Upright]] = []
    for index, path in enumerate(paths):
        yield 0.7 * index / len(paths), f"Reading {path.name}"
        try:
            found = clip_files.read(context, path)
            loaded += _usable(found, overrides, outcome)
            outcome.remarks += [f"'{path.name}' was imported, but {remark}" for remark in found.remarks]
        except Refusal as cause:
            outcome.refusals.append(f"'{path.name}' was not imported: {cause}")
        except (ArithmeticError, LookupError, MemoryError, RecursionError, ValueError) as error:
            # No list of checks covers all that a damaged file can hold, and it must not stop the others.
            outcome.refusals.append(f"'{path.name}' was not imported: its data makes no sense ({error!r})")
    if not loaded:
        others = len(outcome.refusals) - 1
        raise Refusal(outcome.refusals[0] + (f" (nor were {others} more)" if others else ""))
    yield from _adopt(context, rig, loaded)
    outcome.added = len(loaded)
    return outcome


def _usable(found: clip_files.FileMotions, overrides: Overrides, outcome: Outcome) -> list[tuple[str, Upright]]:
    """A file of many takes may hold some that are only poses."""
    moving = {name: motion for name, motion in found.motions.items() if motion.frames > 1}
    if not moving:
        raise Refusal(_ONLY_A_POSE)
    usable = upright(list(moving.values()), overrides, found.z_up)
    for clip in usable:
        _require_proportion(clip)
    outcome.refusals += [f"'{name}' was not imported: {_ONLY_A_POSE}" for name in found.motions if name not in moving]
    return list(zip(moving, usable, strict=True))


def _require_proportion(clip: Upright) -> None:
    """One wild number would spoil the skeleton that a whole batch of clips is given."""
    skeleton, leg = clip.motion.skeleton, clip.body.leg_length
    longest = np.abs(np.r_[skeleton.offsets[np.array(skeleton.parents) >= 0], skeleton.tips]).max()
    farthest = max(np.abs(track).max() for track in clip.motion.offsets)
    if not (longest < _LONGEST_BONE * leg and farthest < _FARTHEST * leg):
        raise Refusal("one of its joints lies impossibly far from the others")


def _adopt(context: bpy.types.Context, rig: bpy.types.Object | None, loaded: list[tuple[str, Upright]]) -> Job[None]:
    """Nothing is listed until all is written."""
    batch, entries = [clip for _, clip in loaded], []
    owner = holder(rig) if rig else rigs.create_rig(context, "Character", figure_from(batch))
    homes = {
        home: rigs.placed_figure(home)
        for home in (owner, *(clip.source for clip in owner.arcstride_character.clips if clip.source))
    }
    for index, (name, clip) in enumerate(loaded):
        yield 0.7 + 0.3 * index / len(loaded), f"Writing {name}"
        home = next((home for home, figure in homes.items() if is_same_rig(clip.motion, clip.body, figure)), None)
        if home is None:
            rigs.body_of(owner)
            home = rigs.create_rig(context, f"{name} Skeleton", figure_from(batch[index:]), hidden=True)
            homes[home] = rigs.placed_figure(home)
        action = write_clip(context, home, name, retarget_same_rig(clip.motion, clip.body, homes[home]))
        entries.append((action, None if home == owner else home, clip.found))
    for entry in entries:
        list_clip(context, owner, *entry)


def write_clip(context: bpy.types.Context, rig: bpy.types.Object, name: str, motion: Motion) -> bpy.types.Action:
    """Return a motion as an action that plays at its real speed in this scene."""
    frames = 1 + np.arange(motion.frames) * scene.frame_rate(context.scene) / motion.rate
    action = actions.write_motion(rig, motion, name, frames)
    action.use_fake_user = True
    return action


def add_action(context: bpy.types.Context, rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """List an action. One that plays on another armature is copied, so that it does not depend on that one."""
    owner = holder(rig)
    if any(clip.action == action for clip in owner.arcstride_character.clips):
        raise Refusal(f"'{action.name}' is already a clip of '{owner.name}'")
    armatures = (item for item in bpy.data.objects if item.type == "ARMATURE")
    players = [item for item in armatures if item.animation_data and item.animation_data.action == action]
    if not players or any(player.data == owner.data for player in players):
        if not actions.animated_bones(action, owner):
            raise Refusal(f"'{action.name}' animates no bone of '{owner.name}'")
        list_clip(context, owner, action)
        return
    fps = scene.frame_rate(context.scene)
    try:
        motion = actions.read_motion(players[0], rigs.read_figure(players[0]).skeleton, action, fps, fps)
        if motion.frames < 2:
            raise Refusal(_ONLY_A_POSE)
        (clip,) = upright([motion], z_up=True)
        list(_adopt(context, rig, [(f"{action.name} ({owner.name})", clip)]))
    except Refusal as cause:
        raise Refusal(f"'{action.name}' was not added: {cause}") from cause


def list_clip(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    action: bpy.types.Action,
    source: bpy.types.Object | None = None,
    found: str = "",
) -> None:
    character = rig.arcstride_character
    character.format, character.last_key = FORMAT, character.last_key + 1
    clip = character.clips.add()
    clip.action, clip.source, clip.found = action, source, found
    clip.fps, clip.key = scene.frame_rate(context.scene), character.last_key
    character.active_clips = len(character.clips) - 1
