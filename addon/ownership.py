"""Decides what is ours to change or remove: only what we made, and the artist has not touched since.

Each data-block that we make is stamped with a checksum of each of its aspects. One that no longer matches is theirs.
"""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from . import keys, versions

_STAMP = "arcstride_made"
_LOOK = (
    "hide_render",
    "display_type",
    "pass_index",
    "is_holdout",
    "is_shadow_catcher",
    "visible_camera",
    "visible_shadow",
)
# These hold or show a thing without being built on it.
_HOLDERS = (bpy.types.Scene, bpy.types.Screen, bpy.types.WindowManager, bpy.types.WorkSpace)


def stem(name: str) -> str:
    """Blender numbers names by itself, on appending and overriding too."""
    return re.sub(r"\.\d{3,}$", "", name)


def _name(block: Any) -> Any:
    markers = len(getattr(block, "pose_markers", ()))
    return stem(block.name), block.use_fake_user, bool(block.asset_data), markers


def _place(item: Any) -> Any:
    if not isinstance(item, bpy.types.Object):
        return None
    parent = item.parent and (item.parent.type, item.parent_bone, [row[:] for row in item.matrix_parent_inverse])
    channels = ("location", keys.rotation_path(item.rotation_mode), "scale")
    data, animated = item.animation_data, set()
    if data:
        players = [data, *(strip for track in data.nla_tracks for strip in track.strips)]
        curves = [*data.drivers, *(curve for each in players if each.action for curve in versions.played_curves(each))]
        animated = {curve.data_path for curve in curves}
    return parent, [getattr(item, path)[:] for path in channels if path not in animated]


def _content(block: Any) -> Any:
    if isinstance(block, bpy.types.Action):
        return keys.fingerprint(block, None, keys.make_of), versions.slot_count(block)
    if isinstance(block, bpy.types.Curve):
        return [(spline.type, spline.use_cyclic_u, _points(spline)) for spline in block.splines]
    if isinstance(block, bpy.types.Object):
        character = block.arcstride_character
        return _typed(block.arcstride_throw), len(character.waypoints), len(character.blocks)
    return None


def _points(spline: bpy.types.Spline) -> int:
    spline.points.foreach_get("co", points := np.empty(4 * len(spline.points), np.float32))
    return zlib.crc32(points.tobytes())


def _typed(settings: Any) -> list[tuple[str, Any]]:
    """Return the settings that have been set, so that a later version's new ones change nothing."""
    fields = (field for field in settings.bl_rna.properties if field.type != "POINTER") if settings.is_launcher else ()
    stored = set(settings.keys())
    return sorted(
        (field.identifier, np.ravel(getattr(settings, field.identifier)).tolist())
        for field in fields
        if field.identifier in stored
    )


def _curve_count(block: Any) -> int:
    """An object's action is stamped by itself, but a curve's also holds whatever the artist keys on it."""
    data = block.animation_data
    return len(versions.played_curves(data)) if data.action and not isinstance(block, bpy.types.Object) else 0


def _additions(block: Any) -> Any:
    data = getattr(block, "animation_data", None)
    found: list[Any] = [sorted(key for key in block.keys() if not key.startswith(("arcstride", "cycles")))]  # noqa: SIM118
    found.append(data and (len(data.drivers), len(data.nla_tracks), _curve_count(block)))
    if isinstance(block, bpy.types.Object):
        found += [
            [part.type for part in (*block.modifiers, *block.constraints)],
            [getattr(block, name) for name in _LOOK],
        ]
        found += [block.color[:], bool(block.data) and block.data.users > 1]
        found += [[(slot.link, slot.link == "OBJECT" and slot.name) for slot in block.material_slots]]
    return found


_ASPECTS: dict[str, Callable[[Any], Any]] = {
    "name": _name,
    "place": _place,
    "content": _content,
    "additions": _additions,
}


def _checksums(block: Any, aspects: Sequence[str]) -> dict[str, int]:
    return {aspect: zlib.crc32(repr(_ASPECTS[aspect](block)).encode()) for aspect in aspects or _ASPECTS}


def claim(block: Any, *aspects: str) -> None:
    """Stamp a data-block as ours, as it is now. Name aspects to leave the others as they were stamped."""
    block[_STAMP] = json.dumps(json.loads(block.get(_STAMP, "{}")) | _checksums(block, aspects))


def is_made(block: Any) -> bool:
    return _STAMP in block


def is_ours(block: Any, *aspects: str) -> bool:
    """Name aspects to ask only about those that are to be changed."""
    return is_made(block) and _checksums(block, aspects).items() <= json.loads(block[_STAMP]).items()


def adopt(block: Any, name: str) -> None:
    """Claim what a version without stamps made, if it still has the name that it was given and no mark on it."""
    if not is_made(block) and not block.library and _name(block) == (stem(name), False, False, 0):
        claim(block)


def disown(block: Any) -> None:
    block[_STAMP] = "{}"


@contextmanager
def kept(blocks: Iterable[Any]) -> Iterator[None]:
    """What is ours stays ours through the changes that we make meanwhile."""
    ours = [block for block in blocks if is_ours(block)]
    yield
    for block in ours:
        claim(block)


def removable(groups: Sequence[set[Any]]) -> list[bool]:
    """Return for each group of data-blocks whether all are ours, and nothing of the artist's depends on any."""
    users = bpy.data.user_map(subset=list(set().union(*groups))) if groups else {}

    def is_harmless(user: Any) -> bool:
        return isinstance(user, _HOLDERS) or (isinstance(user, bpy.types.Collection) and is_made(user))

    return [
        all(
            is_ours(block) and not block.override_library and all(map(is_harmless, users[block] - group))
            for block in group
        )
        for group in groups
    ]


def remove(groups: Sequence[set[Any]]) -> None:
    """Remove groups that are `removable`, and any collection of ours that they leave empty."""
    blocks = set().union(*groups)
    homes = [each for each in bpy.data.collections if is_ours(each) and len(each.objects) > 0 and not each.children]
    bpy.data.batch_remove([*blocks, *(each for each in homes if blocks.issuperset(each.objects))])
