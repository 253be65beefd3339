"""Adds clips to a character, from files or from actions that are already in the .blend.

A clip of the character's own skeleton becomes an action that plays on it. Any other plays on a hidden armature, its
source rig, and is retargeted when the database is built, with the bone map as it is then.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np

from ...core.clips.conform import Overrides, Upright, upright
from ...core.clips.rest_pose import rest_pose_from
from ...core.errors import Refusal
from ...core.rig.retarget import retarget_same_rig
from ...core.rig.retarget.by_name import is_same_rig
from ...core.rig.skeleton import Motion
from .. import Job, finish, scene
from ..formats import FORMAT
from ..subjects import clip_owner
from . import actions, bodies, clip_files, rigs, sampling

_ONLY_A_POSE = "it holds a single pose, not a motion"
_LONGEST_BONE = 1e3  # leg lengths; a longer one means a damaged file
_FARTHEST_JOINT = 1e5  # leg lengths from its parent or the origin; likewise
_READING_SHARE = 0.7  # of the progress bar; the rest is for writing the actions


@dataclass
class Outcome:
    """How many clips an import added, and the messages for the artist."""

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
        yield _READING_SHARE * index / len(paths), f"Reading {path.name}"
        try:
            found = clip_files.read(context, path)
            loaded += _usable_clips(found, overrides, outcome)
            outcome.remarks += [f"'{path.name}' was imported, but {remark}" for remark in found.remarks]
        except Refusal as cause:
            outcome.refusals.append(f"'{path.name}' was not imported: {cause}")
        except (ArithmeticError, LookupError, MemoryError, RecursionError, ValueError) as error:
            # A damaged file can fail in ways that no check foresees, and must not stop the other files.
            outcome.refusals.append(f"'{path.name}' was not imported: its data makes no sense ({error!r})")
    if not loaded:
        others = len(outcome.refusals) - 1
        raise Refusal(outcome.refusals[0] + (f" (nor were {others} more)" if others else ""))
    yield from _add_clips(context, rig, loaded)
    outcome.added = len(loaded)
    return outcome


def _usable_clips(found: clip_files.FileMotions, overrides: Overrides, outcome: Outcome) -> list[tuple[str, Upright]]:
    """Return a file's motions by name, made upright. Single poses among them are noted in `outcome` and left out."""
    moving = {name: motion for name, motion in found.motions.items() if motion.frames > 1}
    if not moving:
        raise Refusal(_ONLY_A_POSE)
    usable = upright(list(moving.values()), overrides, found.z_up)
    for clip in usable:
        _require_sane_offsets(clip)
    outcome.refusals += [f"'{name}' was not imported: {_ONLY_A_POSE}" for name in found.motions if name not in moving]
    return list(zip(moving, usable, strict=True))


def _require_sane_offsets(clip: Upright) -> None:
    """Refuse a clip with a wild offset, which would spoil the skeleton that is made for a whole batch of clips."""
    skeleton, leg = clip.motion.skeleton, clip.body.leg_length
    has_parent = np.array(skeleton.parents) >= 0
    longest = np.abs(np.r_[skeleton.offsets[has_parent], skeleton.tips]).max()
    farthest = max(np.abs(track).max() for track in clip.motion.offsets)
    if not (longest < _LONGEST_BONE * leg and farthest < _FARTHEST_JOINT * leg):
        raise Refusal("one of its joints lies impossibly far from the others")


def _add_clips(
    context: bpy.types.Context, rig: bpy.types.Object | None, loaded: list[tuple[str, Upright]]
) -> Job[None]:
    """Write clips as actions, and list them only once all are written, so that a failure leaves the list as it was."""
    batch = [clip for _, clip in loaded]
    owner = clip_owner(rig) if rig else rigs.create_rig(context, "Character", rest_pose_from(batch))
    source_rigs = [owner, *(clip.source for clip in owner.arcstride_character.clips if clip.source)]
    rest_poses = {source: bodies.placed_rest_pose(source) for source in dict.fromkeys(source_rigs)}
    written = []
    for index, (name, clip) in enumerate(loaded):
        yield _READING_SHARE + (1 - _READING_SHARE) * index / len(loaded), f"Writing {name}"
        source = next((each for each, rest in rest_poses.items() if is_same_rig(clip.motion, clip.body, rest)), None)
        if source is None:
            bodies.body_of(owner)  # refuses a character that clips cannot be retargeted to
            source = rigs.create_rig(context, f"{name} Skeleton", rest_pose_from(batch[index:]), hidden=True)
            rest_poses[source] = bodies.placed_rest_pose(source)
        action = write_clip(context, source, name, retarget_same_rig(clip.motion, clip.body, rest_poses[source]))
        written.append((action, source))
    for (action, source), clip in zip(written, batch, strict=True):
        list_clip(context, owner, action, None if source == owner else source, clip.found)


def write_clip(context: bpy.types.Context, rig: bpy.types.Object, name: str, motion: Motion) -> bpy.types.Action:
    """Return a motion as an action that plays at its real speed in this scene."""
    frames = 1 + np.arange(motion.frames) * scene.frame_rate(context.scene) / motion.rate
    action = actions.write_motion(rig, motion, name, frames)
    action.use_fake_user = True
    return action


def add_action(context: bpy.types.Context, rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """Add an action as a clip. One that plays on another armature is copied, so as not to depend on that armature."""
    owner = clip_owner(rig)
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
        motion = sampling.read_motion(players[0], bodies.rest_pose(players[0]).skeleton, action, fps, fps)
        if motion.frames < 2:
            raise Refusal(_ONLY_A_POSE)
        (clip,) = upright([motion], z_up=True)
        finish(_add_clips(context, rig, [(f"{action.name} ({owner.name})", clip)]))
    except Refusal as cause:
        raise Refusal(f"'{action.name}' was not added: {cause}") from cause


def list_clip(
    context: bpy.types.Context,
    rig: bpy.types.Object,
    action: bpy.types.Action,
    source: bpy.types.Object | None = None,
    found: str = "",
) -> None:
    """Append an action to the character's clips. `source` is its source rig, and `found` what the import found out."""
    character = rig.arcstride_character
    character.format = FORMAT
    character.last_key += 1
    clip = character.clips.add()
    clip.action = action
    clip.source = source
    clip.found = found
    clip.fps = scene.frame_rate(context.scene)
    clip.key = character.last_key
    character.active_clips = len(character.clips) - 1
