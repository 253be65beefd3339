"""Everything that is kept in memory between clicks. None of it is stored in the .blend.

`handlers.py` watches Blender and drops what goes stale. A "uid" is a data-block's `session_uid`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

# This module loads with the add-on, and the modules that define the cached types need numpy.
if TYPE_CHECKING:
    from ..core.locomotion.review import Review
    from ..core.rig.skeleton import Motion
    from .colliders.collider_set import ColliderSet
    from .colliders.meshes import Geometry
    from .colliders.recording import Recording
    from .flight.predictions import Prediction
    from .flight.projectile_shapes import ProjectileShape
    from .tracks import SampledValues
    from .walk.bodies import FoundBody
    from .walk.body_view import BodyView
    from .walk.databases import CachedDatabase
    from .walk.flesh import Flesh


@dataclass
class Caches:
    """Opening a file clears all of these. Undo and redo clear all but `databases`, `bodies` and `control_rig_poses`."""

    # By character uid. Each checks its own source clips when it is used.
    databases: dict[int, CachedDatabase] = field(default_factory=dict)
    # By a hash of the bones, the mapping and the meshes that they were found from. Stale when one of those meshes
    # is edited. Only the newest are kept.
    bodies: dict[int, FoundBody] = field(default_factory=dict)
    # By character uid and mapping: what the panel shows of its body. Stale after any edit.
    body_views: dict[tuple, BodyView] = field(default_factory=dict)
    # By character uid: the walk that the overlay shows. The next match or preview replaces it.
    reviews: dict[int, Review] = field(default_factory=dict)
    # By character uid: what was measured on its meshes, for the live preview. Each button measures them again.
    flesh: dict[int, Flesh] = field(default_factory=dict)
    # The uids of the characters whose review is of a live preview rather than of a bake.
    previews: set[int] = field(default_factory=set)
    # Poses sampled from an action on a control rig, by what they were sampled from. Only the newest are kept.
    control_rig_poses: dict[tuple, Motion] = field(default_factory=dict)

    # By launcher uid: the flight that the line shows. The next prediction replaces it.
    predictions: dict[int, Prediction] = field(default_factory=dict)
    # By (projectile uid, metres per unit, frame or None if constant). Stale when it or a child is edited.
    projectile_shapes: dict[tuple[int, float, float | None], ProjectileShape] = field(default_factory=dict)
    # By an evaluated mesh's (uid, address). Stale when the geometry of an object that shows it is updated.
    geometry: dict[tuple[int, int], Geometry] = field(default_factory=dict)
    # By depsgraph address. Stale after any edit, other than to a launcher's settings or a character's path.
    collider_sets: dict[int, ColliderSet] = field(default_factory=dict)
    # By depsgraph address, then by object uid: the objects that change with time, and whether each deforms.
    # It is renewed with the collider set, unless the frame may not be changed then.
    animated: dict[int, dict[int, bool]] = field(default_factory=dict)
    # By `Sampler.key`: transforms read on other frames. Stale when one of the sampler's owners is edited.
    samples: dict[tuple, SampledValues] = field(default_factory=dict)
    # By the set of objects recorded (see `recording.current`). Stale when one of them is edited.
    recordings: dict[tuple, Recording] = field(default_factory=dict)


@dataclass
class UpdateState:
    """How Blender's updates are being handled."""

    # Each is called with the uids of the launchers and characters that changed, or with None if the scene did.
    listeners: list[Callable[[set[int] | None], None]] = field(default_factory=list)
    muted: bool = False
    # Whether the caches may have missed an edit. They then still serve the live preview, but not a button.
    in_doubt: bool = False
    # The uids of deforming objects that a frame change updated, which may hide an edit to their meshes.
    maybe_reshaped: set[int] = field(default_factory=set)
    # The uids of hidden objects that `unhiding.evaluated` is showing. They collide only where they are named.
    revealed: set[int] = field(default_factory=set)


@dataclass
class LiveState:
    """The live preview's work list, by launcher or character uid, and what its timer is allowed to do."""

    stale: set[int] = field(default_factory=set)
    all_stale: bool = False
    durations: dict[int, float] = field(default_factory=dict)  # s that the last full refresh took
    problems: dict[int, str] = field(default_factory=dict)  # why the last refresh was refused
    may_change_frame: bool = True
    may_add_data: bool = True


store = Caches()
update_state = UpdateState()
live_state = LiveState()


@contextmanager
def muted() -> Iterator[None]:
    """Ignore Blender's updates, while the scene is changed and then restored."""
    was_muted = update_state.muted
    update_state.muted = True
    try:
        yield
    finally:
        update_state.muted = was_muted


def notify(uids: set[int] | None) -> None:
    """Tell the listeners which launchers and characters changed. None means all of them."""
    if not update_state.muted:
        for listener in update_state.listeners:
            listener(uids)


def doubt() -> None:
    """Mark what was sampled as good enough for a live preview, but not for a button."""
    update_state.in_doubt = True


def settle_doubts() -> None:
    """Drop whatever may have missed an edit. Buttons call this before they read the scene."""
    if update_state.in_doubt:
        for cache in (store.collider_sets, store.samples, store.recordings, store.projectile_shapes):
            cache.clear()
        _forget_owned_by(store.geometry, update_state.maybe_reshaped)
    update_state.in_doubt = False
    update_state.maybe_reshaped.clear()


def holds_scene_data() -> bool:
    """Return whether anything is cached that an edit to an object could make stale."""
    return any((store.collider_sets, store.geometry, store.projectile_shapes, store.samples, store.recordings))


def forget_objects(edited: set[int], reshaped: set[int]) -> None:
    """Drop what was read from the edited objects, and the meshes of the reshaped ones."""
    for cache in (store.samples, store.recordings, store.projectile_shapes, store.bodies):
        _forget_owned_by(cache, edited)
    _forget_owned_by(store.geometry, reshaped)


def note_edited_clip(uid: int) -> bool:
    """Have the live preview read an action again, and return whether any database has it as a clip."""
    users = [cached for cached in store.databases.values() if uid in cached.action_fingerprints]
    for cached in users:
        cached.edited_actions.add(uid)
    return bool(users)


def _forget_owned_by(cache: dict, uids: set[int]) -> None:
    if uids:
        for key in [key for key, entry in cache.items() if not uids.isdisjoint(entry.owners)]:
            del cache[key]


def forget_scene() -> None:
    """Drop all that was read from the scene. Databases stay, because they check their own sources."""
    for cache in (
        store.body_views,
        store.reviews,
        store.flesh,
        store.previews,
        store.predictions,
        store.projectile_shapes,
        store.geometry,
        store.collider_sets,
        store.animated,
        store.samples,
        store.recordings,
    ):
        cache.clear()
    notify(None)


def forget_all() -> None:
    forget_scene()
    store.databases.clear()
    store.bodies.clear()
    store.control_rig_poses.clear()
