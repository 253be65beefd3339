"""Reads motion files into motions, leaving nothing behind in the .blend."""

from dataclasses import dataclass, replace
from pathlib import Path

import bpy

from ...core.errors import Refusal
from ...core.walk import bvh
from ...core.walk.skeleton import Motion
from .. import scene, versions
from . import actions, rigs

SUFFIXES = (".bvh", ".fbx")
LARGEST_FILE_MB = 500


@dataclass(frozen=True)
class FileMotions:
    motions: dict[str, Motion]  # by clip name
    remarks: list[str]


def read(context: bpy.types.Context, path: Path) -> FileMotions:
    if path.suffix.lower() not in SUFFIXES:
        raise Refusal("it is neither a BVH nor an FBX file")
    try:
        if path.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise Refusal(f"it is larger than {LARGEST_FILE_MB} MB")
        if path.suffix.lower() == ".fbx":
            return FileMotions(_read_fbx(context, path), [])
        motion, remarks = bvh.read(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise Refusal(f"it cannot be opened ({error.strerror})") from error
    return FileMotions({path.stem: motion}, remarks)


def _read_fbx(context: bpy.types.Context, path: Path) -> dict[str, Motion]:
    with path.open("rb") as file:
        if not file.read(1):
            raise Refusal("it is empty")
    known = set(bpy.data.actions)
    with scene.scratch_scene(context) as scratch:
        try:
            versions.import_fbx(str(path))
        except RuntimeError as error:
            raise Refusal("Blender's FBX importer cannot read it") from error
        armatures = [item for item in scratch.objects if item.type == "ARMATURE"]
        if not armatures:
            raise Refusal("it has no skeleton")
        rig = max(armatures, key=lambda item: len(item.data.bones))
        scratch.view_layers[0].update()
        takes = [take for take in bpy.data.actions if take not in known and actions.animated_bones(take, rig)]
        if not takes:
            raise Refusal("its skeleton has no animation")
        skeleton, fps = rigs.read_figure(rig).skeleton, scene.frame_rate(scratch)
        # FBX has joints, not bones: where the importer ends the last of a chain means nothing.
        skeleton = replace(skeleton, tips=0 * skeleton.tips)
        return {
            path.stem if len(takes) == 1 else f"{path.stem} {take.name}": actions.read_motion(
                rig, skeleton, take, fps, round(fps / actions.key_spacing(take, rig), 2)
            )
            for take in takes
        }


def chosen(folder: Path, names: list[str]) -> list[Path]:
    """Return the named files, or with no names every motion file in the folder."""
    if names:
        return [folder / name for name in names]
    if not folder.is_dir():
        raise Refusal(f"there is no folder '{folder}'")
    return sorted(
        path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )
