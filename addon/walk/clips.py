"""Adds clips to a character, from files or from actions that are already in the .blend."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.walk.anatomy import Body
from ...core.walk.conform import figure_from, upright
from ...core.walk.skeleton import Motion
from ...core.walk.transfer import transfer
from .. import scene
from . import actions, clip_files, rigs

FORMAT = 1


@dataclass
class Outcome:
    added: int = 0
    refusals: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def import_files(context: bpy.types.Context, rig: bpy.types.Object | None, paths: Sequence[Path]) -> Outcome:
    """Import every usable file, onto a new character if `rig` is None. Refuse if none is usable."""
    if not paths:
        raise Refusal("no BVH or FBX file was chosen")
    outcome = Outcome()
    loaded: list[tuple[Path, str, Motion, Body]] = []
    for path in paths:
        try:
            found = clip_files.read(context, path)
            loaded += [(path, name, *upright(motion)) for name, motion in found.motions.items()]
            outcome.remarks += [f"'{path.name}' was imported, but {remark}" for remark in found.remarks]
        except Refusal as cause:
            outcome.refusals.append(f"'{path.name}' was not imported: {cause}")
    if loaded:
        rig = rig or rigs.create_rig(context, "Character", figure_from([item[2:] for item in loaded]))
        figure = rigs.placed_figure(rig)
        for path, name, motion, body in loaded:
            try:
                add_motion(context, rig, name, transfer(motion, body, figure))
                outcome.added += 1
            except Refusal as cause:
                outcome.refusals.append(f"'{path.name}' was not imported: {cause}")
    if not outcome.added:
        others = len(outcome.refusals) - 1
        raise Refusal(outcome.refusals[0] + (f" (nor were {others} more)" if others else ""))
    return outcome


def add_motion(context: bpy.types.Context, rig: bpy.types.Object, name: str, motion: Motion) -> bpy.types.Action:
    """Store a motion as an action that plays at its real speed in this scene, and list it."""
    fps = scene.frame_rate(context.scene)
    frames = 1 + np.arange(motion.frames) * fps / motion.rate
    action = actions.write_motion(rig, motion, name, frames)
    action.use_fake_user = True
    _list(rig, action, fps)
    return action


def add_action(context: bpy.types.Context, rig: bpy.types.Object, action: bpy.types.Action) -> None:
    """List an action. One that plays on another armature is copied into this character's terms."""
    if any(clip.action == action for clip in rig.arcstride_character.clips):
        raise Refusal(f"'{action.name}' is already a clip of '{rig.name}'")
    fps = scene.frame_rate(context.scene)
    players = [
        item
        for item in bpy.data.objects
        if item.type == "ARMATURE" and item.animation_data and item.animation_data.action == action
    ]
    if not players or any(player.data == rig.data for player in players):
        if not actions.animated_bones(action, rig):
            raise Refusal(f"'{action.name}' animates no bone of '{rig.name}'")
        _list(rig, action, fps)
        return
    source = players[0]
    try:
        motion, body = upright(actions.read_motion(source, rigs.read_figure(source).skeleton, action, fps, fps))
        motion = transfer(motion, body, rigs.placed_figure(rig))
    except Refusal as cause:
        raise Refusal(f"'{action.name}' was not added: {cause}") from cause
    add_motion(context, rig, f"{action.name} ({rig.name})", motion)


def _list(rig: bpy.types.Object, action: bpy.types.Action, fps: float) -> None:
    character = rig.arcstride_character
    character.format = FORMAT
    clip = character.clips.add()
    character.last_key += 1
    clip.action, clip.fps, clip.key = action, fps, character.last_key
    character.active_clips = len(character.clips) - 1
