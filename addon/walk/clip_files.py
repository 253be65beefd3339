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
from . import actions, rigs

SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf")
LARGEST_FILE_MB = 500
_SLOWEST_RATE = 24.0  # sparse keys are sampled at least this often


@dataclass(frozen=True)
class FileMotions:
    motions: dict[str, Motion]  # by clip name
    remarks: list[str]
    z_up: bool  # whether an importer has turned them by the axes that the file declares


def read(context: bpy.types.Context, path: Path) -> FileMotions:
    if path.suffix.lower() not in SUFFIXES:
        raise Refusal("it is not a BVH, FBX or glTF file")
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise Refusal(f"it is larger than {LARGEST_FILE_MB} MB")
        if path.suffix.lower() != ".bvh":
            return FileMotions(_imported(context, path), [], True)
        motion, remarks = bvh.read(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise Refusal(f"it cannot be opened ({error.strerror})") from error
    return FileMotions({path.stem: motion}, remarks, False)


def _imported(context: bpy.types.Context, path: Path) -> dict[str, Motion]:
    with path.open("rb") as file:
        if not file.read(1):
            raise Refusal("it is empty")
    known, is_fbx = set(bpy.data.actions), path.suffix.lower() == ".fbx"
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
        takes = [take for take in bpy.data.actions if take not in known and actions.animated_bones(take, rig)]
        if not takes:
            raise Refusal("its skeleton has no animation")
        skeleton, fps = rigs.read_figure(rig).skeleton, scene.frame_rate(scratch)
        # These files have joints, not bones: where the importer ends the last of a chain means nothing.
        skeleton = replace(skeleton, tips=0 * skeleton.tips)
        return {
            path.stem if len(takes) == 1 else f"{path.stem} {name}": actions.read_motion(
                rig, skeleton, take, fps, max(round(fps / actions.key_spacing(take, rig), 2), _SLOWEST_RATE)
            )
            for take, name in zip(takes, _take_names(takes, rig), strict=True)
        }


def _import_fbx(path: str) -> None:
    """Both importers key at the scene's rate, which they may set."""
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
    """Have one of Blender's own add-ons on, and leave the preferences as they were."""
    if addon_utils.check(addon)[1]:
        yield
        return
    if not addon_utils.enable(addon, default_set=True):
        raise Refusal(f"this Blender lacks the add-on {addon}, which reads it")
    try:
        yield
    finally:
        addon_utils.disable(addon, default_set=True)


def _take_names(takes: list[bpy.types.Action], rig: bpy.types.Object) -> list[str]:
    """Exporters and importers add the armature's name and a layer's, so keep the parts in which the takes differ."""
    names = [take.name.removesuffix(f"_{rig.name}") for take in takes]
    parts = [name.split("|") for name in names]
    common = {rig.name, *set.intersection(*map(set, parts))}
    short = [" ".join(part for part in own if part not in common) for own in parts]
    return short if all(short) and len(set(short)) == len(short) else [take.name for take in takes]


def chosen(folder: Path, names: list[str]) -> list[Path]:
    """Return the named files, or with no names every motion file in the folder."""
    if names:
        return [folder / name for name in names]
    if not folder.is_dir():
        raise Refusal(f"there is no folder '{folder}'")
    return sorted(
        path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )
