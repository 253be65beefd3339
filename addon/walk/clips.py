"""Adds clips to a character, from files or from actions that are already in the .blend.

A clip of the character's own skeleton becomes an action that plays on it. Any other plays on a hidden armature, its
source rig, and is retargeted when the database is built, with the bone map as it is then.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import bpy
import numpy as np

from ...core.clips.conform import Overrides, Upright, upright
from ...core.clips.rest_pose import rest_pose_from
from ...core.errors import Refusal
from ...core.rig.anatomy import Figure
from ...core.rig.retarget import retarget_same_rig
from ...core.rig.retarget.by_name import is_same_rig
from ...core.rig.skeleton import Motion
from .. import Job, exports, finish, rollback, scene
from ..formats import FORMAT
from ..subjects import clip_owner
from . import actions, bodies, clip_files, object_motion, rigs, sampling

_ONLY_A_POSE = "it holds a single pose, not a motion"
_WILD_JOINT = "one of its joints lies impossibly far from the others"
_LONGEST_BONE = 1e3  # leg lengths; a longer one means a damaged file
_FARTHEST_JOINT = 1e5  # leg lengths from its parent or the origin; likewise
_READING_SHARE = 0.7  # of the progress bar; the rest is for writing the actions


@dataclass
class Outcome:
    """How many clips an import added, and the messages for the artist."""

    added: int = 0
    refusals: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self, name: str) -> Iterator[None]:
        """Note the failure of a file or a clip, so that it does not stop the others."""
        try:
            yield
        except Refusal as cause:
            self.refusals.append(f"'{name}' was not imported: {cause}")
        except (ArithmeticError, LookupError, MemoryError, RecursionError, TypeError, ValueError) as error:
            # A damaged file can fail in ways that no check foresees.
            self.refusals.append(f"'{name}' was not imported: its data makes no sense ({error!r})")


class _Loaded(NamedTuple):
    name: str
    clip: Upright
    roles: dict[str, str]  # the bones that its file names for parts of the body


def import_files(
    context: bpy.types.Context, rig: bpy.types.Object | None, paths: Sequence[Path], overrides: Overrides
) -> Job[Outcome]:
    """Import every usable file, onto a new character if `rig` is None. Refuse if none is usable."""
    if not paths:
        raise Refusal("no BVH, FBX or glTF file was chosen")
    outcome = Outcome()
    loaded: list[_Loaded] = []
    for index, path in enumerate(paths):
        yield _READING_SHARE * index / len(paths), f"Reading {path.name}"
        with outcome.noting(path.name):
            found = clip_files.read(context, path)
            loaded += _usable_clips(found, overrides, outcome, loaded[-1][1].figure if loaded else None)
            outcome.remarks += [f"'{path.name}' was imported, but {remark}" for remark in found.remarks]
    if loaded:
        outcome.added = yield from _add_clips(context, rig, loaded, outcome.noting)
    if not outcome.added:
        others = len(outcome.refusals) - 1
        raise Refusal(outcome.refusals[0] + (f" (nor were {others} more)" if others else ""))
    return outcome


def _usable_clips(
    found: clip_files.FileMotions, overrides: Overrides, outcome: Outcome, like: Figure | None
) -> list[_Loaded]:
    """Return a file's motions, made upright. Takes that cannot be used are noted in `outcome` and left out."""
    causes = {name: each for name, each in found.motions.items() if isinstance(each, Refusal)}
    motions = {name: each for name, each in found.motions.items() if isinstance(each, Motion)}
    causes |= {name: Refusal(_ONLY_A_POSE) for name, motion in motions.items() if motion.frames < 2}
    moving = {name: motion for name, motion in motions.items() if name not in causes}
    usable = []
    if moving:
        clips, roles = _upright(list(moving.values()), overrides, found.z_up, found.roles, like)
        usable = [_Loaded(name, clip, roles) for name, clip in zip(moving, clips, strict=True)]
        causes |= {name: Refusal(_WILD_JOINT) for name, clip, _ in usable if not _has_sane_offsets(clip)}
    if len(causes) == len(found.motions):
        raise next(iter(causes.values()))
    outcome.refusals += [f"'{name}' was not imported: {cause}" for name, cause in causes.items()]
    return [each for each in usable if each.name not in causes]


def _upright(
    motions: list[Motion], overrides: Overrides, z_up: bool, roles: dict[str, str], like: Figure | None = None
) -> tuple[list[Upright], dict[str, str]]:
    """Return the motions upright, and the bone map that came with them if that makes a body."""
    if roles:
        with suppress(Refusal):
            # Those who give a map declare their axes too. About another axis a wrong map can make some body or other.
            return upright(motions, replace(overrides, up=overrides.up or "Z"), z_up, roles), roles
    return upright(motions, overrides, z_up, like=like), {}


def _has_sane_offsets(clip: Upright) -> bool:
    """A wild offset would spoil the skeleton that is made for a whole batch of clips."""
    skeleton, leg = clip.motion.skeleton, clip.body.leg_length
    has_parent = np.array(skeleton.parents) >= 0
    longest = np.abs(np.r_[skeleton.offsets[has_parent], skeleton.tips]).max()
    farthest = max(np.abs(track).max() for track in clip.motion.offsets)
    return bool(longest < _LONGEST_BONE * leg and farthest < _FARTHEST_JOINT * leg)


def _add_clips(
    context: bpy.types.Context,
    rig: bpy.types.Object | None,
    loaded: list[_Loaded],
    attempt: Callable[[str], AbstractContextManager] = nullcontext,
) -> Job[int]:
    """Write clips as actions, and list them only once all are written, so that a failure leaves the list as it was.

    Each is written within `attempt`, which may swallow its failure. Return how many were added.
    """
    owner = clip_owner(rig) if rig else _create_rig(context, "Character", loaded)
    source_rigs = [owner, *(clip.source for clip in owner.arcstride_character.clips if clip.source)]
    rest_poses = {source: bodies.placed_rest_pose(source) for source in dict.fromkeys(source_rigs)}
    written = []
    for index, (name, clip, _) in enumerate(loaded):
        yield _READING_SHARE + (1 - _READING_SHARE) * index / len(loaded), f"Writing {name}"
        with attempt(name):
            alike = (each for each, rest in rest_poses.items() if is_same_rig(clip.motion, clip.body, rest))
            if (source := next(alike, None)) is None:
                source = _create_source_rig(context, owner, loaded[index:])
                rest_poses[source] = bodies.placed_rest_pose(source)
            action = write_clip(context, source, name, retarget_same_rig(clip.motion, clip.body, rest_poses[source]))
            written.append((action, None if source == owner else source, clip.found))
    for action, source, found in written:
        list_clip(context, owner, action, source, found)
    exports.mark_clips()
    return len(written)


def _create_rig(context: bpy.types.Context, name: str, loaded: list[_Loaded], hidden: bool = False) -> bpy.types.Object:
    """Add an armature with the first clip's skeleton, and its file's bone map."""
    rig = rigs.create_rig(context, name, rest_pose_from([each.clip for each in loaded]), hidden)
    for role, bone in loaded[0].roles.items():
        setattr(rig.arcstride_character.bones, role, bone)
    return rig


def _create_source_rig(context: bpy.types.Context, owner: bpy.types.Object, loaded: list[_Loaded]) -> bpy.types.Object:
    """Refuse now if the first clip could not be retargeted, rather than when the database is built."""
    bodies.body_of(owner)
    with rollback.guarded(context):
        source = _create_rig(context, f"{loaded[0].name} Skeleton", loaded, hidden=True)
        if cause := bodies.found_body(source).cause:
            raise Refusal(cause)
    return source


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
    try:
        motion = _as_played(players[0], action, scene.frame_rate(context.scene))
        if motion.frames < 2:
            raise Refusal(_ONLY_A_POSE)
        (clip,), roles = _upright([motion], Overrides(), True, bodies.mapping(players[0]))
        finish(_add_clips(context, rig, [_Loaded(f"{action.name} ({owner.name})", clip, roles)]))
    except Refusal as cause:
        raise Refusal(f"'{action.name}' was not added: {cause}") from cause


def _as_played(player: bpy.types.Object, action: bpy.types.Action, fps: float) -> Motion:
    """Return the action that an armature plays, with the travel of its parents' active actions."""
    frames = sampling.frames_of(action, fps, fps)
    motion = sampling.read_motion(player, bodies.rest_pose(player).skeleton, action, fps, fps, frames)
    animated = (item for item in object_motion.lineage(player) if item.animation_data)
    take = {item: item.animation_data.action for item in animated if item.animation_data.action}
    return object_motion.carried(player, motion, take, frames)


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
