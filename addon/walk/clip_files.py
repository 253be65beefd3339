"""Reads motion files into motions, leaving nothing behind in the .blend."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import addon_utils
import bpy

from ...core.clips import bvh
from ...core.errors import Refusal
from ...core.rig.skeleton import Motion
from .. import handlers, scene, timeline, versions
from . import actions, rigs, sampling

SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf")
LARGEST_FILE_MB = 500
_SLOWEST_RATE = 24.0  # Hz; sparse keys are sampled at least this often


@dataclass(frozen=True)
class FileMotions:
    motions: dict[str, Motion]  # by clip name
    remarks: list[str]
    z_up: bool  # whether an importer has already rotated them from the axes that the file declares


def read(context: bpy.types.Context, path: Path) -> FileMotions:
    """Return the motions in a BVH, FBX or glTF file."""
    if path.suffix.lower() not in SUFFIXES:
        raise Refusal("it is not a BVH, FBX or glTF file")
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise Refusal(f"it is larger than {LARGEST_FILE_MB} MB")
        if path.suffix.lower() != ".bvh":
            return FileMotions(_imported(context, path), remarks=[], z_up=True)
        motion, remarks = bvh.read(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise Refusal(f"it cannot be opened ({error.strerror})") from error
    return FileMotions({path.stem: motion}, remarks, z_up=False)


def _imported(context: bpy.types.Context, path: Path) -> dict[str, Motion]:
    """Return the motions of the largest armature in a file, which Blender imports into a scratch scene."""
    with path.open("rb") as file:
        if not file.read(1):
            raise Refusal("it is empty")
    existing = set(bpy.data.actions)
    is_fbx = path.suffix.lower() == ".fbx"
    if not is_fbx:
        handlers.adopt_context()
    with timeline.unkeyed_kept(context), scene.scratch_scene(context) as scratch:
        try:
            (_import_fbx if is_fbx else _import_gltf)(str(path))
        except RuntimeError as error:
            raise Refusal(f"Blender's {'FBX' if is_fbx else 'glTF'} importer cannot read it") from error
        armatures = [item for item in scratch.objects if item.type == "ARMATURE"]
        if not armatures:
            raise Refusal("it has no skeleton")
        rig = max(armatures, key=lambda item: len(item.data.bones))
        if len(rig.data.bones) > bvh.MOST_JOINTS:
            raise Refusal(f"it has more than {bvh.MOST_JOINTS} joints")
        scratch.view_layers[0].update()
        new_actions = [action for action in bpy.data.actions if action not in existing]
        animations = [action for action in new_actions if actions.animated_bones(action, rig)]
        if not animations:
            raise Refusal("its skeleton has no animation")
        return _sampled(rig, animations, scene.frame_rate(scratch), path.stem)


def _sampled(rig: bpy.types.Object, animations: list[bpy.types.Action], fps: float, stem: str) -> dict[str, Motion]:
    """Return each action as a motion at the rate of its keys, by a clip name that starts with `stem`."""
    skeleton = rigs.read_rest_pose(rig).skeleton
    # These formats store joints, not bones, so the tails are only the importer's guess.
    skeleton = replace(skeleton, tips=0 * skeleton.tips)
    names = [stem] if len(animations) == 1 else [f"{stem} {name}" for name in _short_names(animations, rig)]
    motions = {}
    for name, action in zip(names, animations, strict=True):
        key_rate = round(fps / sampling.key_spacing(action, rig), 2)
        motions[name] = sampling.read_motion(rig, skeleton, action, fps, max(key_rate, _SLOWEST_RATE))
    return motions


def _import_fbx(path: str) -> None:
    """Import an FBX file. Both of Blender's importers key at the scene's frame rate, which they may change."""
    if versions.HAS_OWN_FBX_IMPORTER:
        bpy.ops.wm.fbx_import(filepath=path)
    else:
        with _enabled("io_scene_fbx"):
            bpy.ops.import_scene.fbx(filepath=path, use_image_search=False)


def _import_gltf(path: str) -> None:
    with _enabled("io_scene_gltf2"):
        bpy.ops.import_scene.gltf(filepath=path, loglevel=40)


@contextmanager
def _enabled(addon: str) -> Iterator[None]:
    """Enable one of Blender's own add-ons for the duration, and leave the preferences as they were."""
    if addon_utils.check(addon)[1]:
        yield
        return
    if not addon_utils.enable(addon, default_set=True):
        raise Refusal(f"this Blender lacks the add-on {addon}, which reads it")
    try:
        yield
    finally:
        addon_utils.disable(addon, default_set=True)


def _short_names(animations: list[bpy.types.Action], rig: bpy.types.Object) -> list[str]:
    """Return the parts in which the actions' names differ. Exporters add the armature's name and a layer's."""
    split_names = [action.name.removesuffix(f"_{rig.name}").split("|") for action in animations]
    common = {rig.name, *set.intersection(*map(set, split_names))}
    short = [" ".join(part for part in parts if part not in common) for parts in split_names]
    is_usable = all(short) and len(set(short)) == len(short)
    return short if is_usable else [action.name for action in animations]


def chosen(folder: Path, names: list[str]) -> list[Path]:
    """Return the named files, or with no names every motion file in the folder."""
    if names:
        return [folder / name for name in names]
    if not folder.is_dir():
        raise Refusal(f"there is no folder '{folder}'")
    return sorted(
        path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )
