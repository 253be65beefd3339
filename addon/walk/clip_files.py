"""Reads motion files into motions, leaving nothing behind in the .blend."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import addon_utils
import bpy

from ...core.clips import bvh, fbx, gltf
from ...core.errors import Refusal
from ...core.rig.skeleton import Motion
from .. import handlers, scene, timeline, versions
from . import CLIP_SUFFIXES, takes

LARGEST_FILE_MB = 500


@dataclass(frozen=True)
class FileMotions:
    motions: dict[str, Motion | Refusal]  # by clip name; a take that cannot be read has the cause instead
    z_up: bool  # whether an importer has already rotated them from the axes that the file declares
    remarks: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # the bones that the file itself names for parts of the body


def read(context: bpy.types.Context, path: Path) -> FileMotions:
    """Return the motions in a BVH, FBX, glTF, VRM or VRMA file."""
    suffix = path.suffix.lower()
    if suffix not in CLIP_SUFFIXES:
        raise Refusal("it is not a BVH, FBX or glTF file")
    try:
        size = path.stat().st_size
        if size > LARGEST_FILE_MB * 1e6:
            raise Refusal(f"it is larger than {LARGEST_FILE_MB} MB")
        if suffix == ".bvh":
            motion, remarks = bvh.read(path.read_text(encoding="utf-8-sig", errors="replace"))
            return FileMotions({path.stem: motion}, z_up=False, remarks=remarks)
        data = path.read_bytes()
        if not data:
            raise Refusal("it is empty")
        return (_read_fbx if suffix == ".fbx" else _read_gltf)(context, path, data)
    except OSError as error:
        raise Refusal(f"it cannot be opened ({error.strerror})") from error


def _read_fbx(context: bpy.types.Context, path: Path, data: bytes) -> FileMotions:
    """Both of Blender's importers key at the scene's frame rate, which they may change."""
    if versions.HAS_OWN_FBX_IMPORTER:
        with _importing(context, "FBX") as imported:
            bpy.ops.wm.fbx_import(filepath=str(path))
            unkeyed = imported.unkeyed_armature() if versions.FBX_IMPORTER_DROPS_OBJECT_KEYS else None
            if unkeyed is None or not fbx.node_moves(data, unkeyed):
                return FileMotions(imported.motions(path.stem), z_up=True)
    with _importing(context, "FBX") as imported:
        with _enabled("io_scene_fbx"):
            bpy.ops.import_scene.fbx(filepath=str(path), use_image_search=False)
        return FileMotions(imported.motions(path.stem), z_up=True)


def _read_gltf(context: bpy.types.Context, path: Path, data: bytes) -> FileMotions:
    document = gltf.Document(data)
    handlers.adopt_context()
    with _importing(context, "glTF") as imported, TemporaryDirectory() as folder:
        source = path
        if document.lacks_skin:
            source = Path(folder, path.name)
            source.write_bytes(document.with_skin(path.absolute().parent.as_posix()))
        with _enabled("io_scene_gltf2"):
            bpy.ops.import_scene.gltf(filepath=str(source), loglevel=40)
        return FileMotions(imported.motions(path.stem), z_up=True, roles=document.roles)


@contextmanager
def _importing(context: bpy.types.Context, kind: str) -> Iterator[takes.Imported]:
    """Give an importer a scratch scene, and refuse a file on which it fails."""
    with timeline.unkeyed_kept(context), scene.scratch_scene(context) as scratch:
        try:
            yield takes.Imported(scratch)
        except RuntimeError as error:
            raise Refusal(f"Blender's {kind} importer cannot read it") from error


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


def chosen(folder: Path, names: list[str]) -> list[Path]:
    """Return the named files, or with no names every motion file in the folder."""
    if names:
        return [folder / name for name in names]
    if not folder.is_dir():
        raise Refusal(f"there is no folder '{folder}'")
    return sorted(
        path for path in folder.iterdir() if path.suffix.lower() in CLIP_SUFFIXES and not path.name.startswith(".")
    )
