"""Caches each character's pose database, and rebuilds it whenever its inputs have changed.

A clip's source rig is the armature that its action plays on: the character that lists it, or a hidden armature if
the clip has another skeleton.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.clips.segments import SHORTEST_SEGMENT
from ...core.errors import Refusal
from ...core.matching import database, fallback
from ...core.matching.database import Database, LeftOut
from ...core.matching.schema import DEFAULT_SCHEMA, Channel
from ...core.math import quaternions as quat
from ...core.math import vectors as vec
from ...core.math.filters import RATE
from ...core.math.vectors import Array
from ...core.rig.reparenting import reparented
from ...core.rig.retarget import Retargeted, Retargeter
from ...core.rig.skeleton import Motion
from .. import Job, caches, finish
from ..keys import ActionKeys
from ..settings import fields
from ..subjects import clip_owner
from . import bodies, database_settings, paths, rigs, sampling
from .database_settings import ClipSettings
from .flesh import Flesh

_FARTHEST_BONE = 1e5  # times the size of its skeleton; a key that takes it further is damaged

# Keys that were read for a fingerprint and are still to be sampled, by action and source rig.
_ReadKeys = dict[tuple[bpy.types.Action, bpy.types.Object], ActionKeys]


class ClipFingerprint(NamedTuple):
    """Everything that a clip's motion on a character depends on."""

    rig: int
    source_rig: int
    fps: float
    keys: int | None  # None if they have not been read

    @property
    def needs_conversion(self) -> bool:
        return self.source_rig != self.rig


class DatabaseInputs(NamedTuple):
    """Everything that a database depends on. Equal inputs give the same database."""

    rig: int
    fingerprints: list[ClipFingerprint]  # one for each clip in use
    settings: list[ClipSettings]  # likewise
    schema: tuple[Channel, ...]


@dataclass(frozen=True)
class CachedDatabase:
    inputs: DatabaseInputs
    motions: dict[ClipFingerprint, Retargeted]  # kept so that a rebuild samples only the clips that have changed
    database: Database
    action_fingerprints: dict[int, int] = field(default_factory=dict)  # by session uid, as last read
    edited_actions: set[int] = field(default_factory=set)  # that Blender has reported an update to since


@dataclass
class ReadCache:
    """What need be read only once, in a job on many characters during which nothing is edited."""

    fingerprints: dict[int, int] = field(default_factory=dict)  # of actions, by session uid
    flesh: dict[int, Flesh] = field(default_factory=dict)  # by the uid of an armature
    _splines: dict[int, list[Array]] = field(default_factory=dict)

    def splines(self, context: bpy.types.Context, path: bpy.types.Object) -> list[Array]:
        if path.session_uid not in self._splines:
            self._splines[path.session_uid] = paths.read_splines(context, path)
        return self._splines[path.session_uid]


def clips_in_use(rig: bpy.types.Object) -> list[Any]:
    character = clip_owner(rig).arcstride_character
    switched_off = {group.name for group in character.databases if not group.enabled}
    return [clip for clip in character.clips if clip.action and clip.enabled and clip.database not in switched_off]


def clips_in(rig: bpy.types.Object, built: Database) -> list[Any]:
    """Return the clips in use that a database has not left out, in its order."""
    left_out = {each.key for each in built.left_out}
    return [clip for clip in clips_in_use(rig) if clip.key not in left_out]


def current(rig: bpy.types.Object) -> Database:
    return finish(refreshing(rig, ReadCache()))


def refreshing(rig: bpy.types.Object, shared: ReadCache) -> Job[Database]:
    """Return the database for the clips as they are now, which takes a read of all their keys.

    Characters with the same skeleton and clips share one database.
    """
    cache = caches.store.databases
    previous = cache.get(rig.session_uid)
    read_keys = _fingerprint_actions(rig, shared.fingerprints, previous)
    inputs = _inputs(rig, shared.fingerprints)
    cached = next((other for other in cache.values() if other.inputs == inputs), None)
    if not cached:
        cached = yield from _building(rig, inputs, previous, read_keys)
    caches.store.databases[rig.session_uid] = replace(
        cached, action_fingerprints=dict(shared.fingerprints), edited_actions=set()
    )
    return cached.database


def for_preview(rig: bpy.types.Object) -> Database | None:
    """Return the cached database, unless its settings or its list of clips have changed.

    Reading every key would take longer than the preview, so only the actions that Blender has reported are read.
    """
    cached = caches.store.databases.get(rig.session_uid)
    if not cached or cached.inputs != _inputs(rig, cached.action_fingerprints):
        return None
    if not cached.edited_actions:
        return cached.database
    unedited = {uid: value for uid, value in cached.action_fingerprints.items() if uid not in cached.edited_actions}
    return finish(refreshing(rig, ReadCache(unedited)))


def _source_rig(rig: bpy.types.Object, clip: Any) -> bpy.types.Object:
    return clip.source or clip_owner(rig)


def _fingerprint_actions(
    rig: bpy.types.Object, fingerprints: dict[int, int], previous: CachedDatabase | None
) -> _ReadKeys:
    """Add the clips' actions that are missing from `fingerprints`. Return the keys of those that are new or edited."""
    changed = {}
    for clip in clips_in_use(rig):
        uid = clip.action.session_uid
        if uid in fingerprints:
            continue
        source_rig = _source_rig(rig, clip)
        action_keys = ActionKeys(clip.action, source_rig)
        fingerprints[uid] = action_keys.fingerprint()
        if not previous or previous.action_fingerprints.get(uid) != fingerprints[uid]:
            changed[clip.action, source_rig] = action_keys
    return changed


def _rig_fingerprint(rig: bpy.types.Object) -> int:
    """Return a number that changes with anything about an armature that changes how its actions play."""
    stance = rigs.stance(rig)
    bones = tuple(
        (bone.name, bone.parent and bone.parent.name, bone.rotation_mode, bone.bone.use_connect)
        for bone in rig.pose.bones
    )
    found = bodies.found_body(rig)
    body = (tuple(bodies.mapping(rig).items()), found.rest_pose.skeleton.parents, found.body)
    return hash((rigs.shape_state(rig), sampling.rig_state(rig), bones, tuple(stance.tilt), stance.scale, body))


def _inputs(rig: bpy.types.Object, action_fingerprints: dict[int, int]) -> DatabaseInputs:
    """Return the database's inputs as they are now. An action without a fingerprint matches no cached database."""
    owner, clips = clip_owner(rig), clips_in_use(rig)
    library = owner.arcstride_character
    if not clips and any(clip.action for clip in library.clips):
        raise Refusal(f"the database is empty, because all the clips of '{owner.name}' are turned off")
    for group in (*clips, *library.databases, *rig.arcstride_character.schema):
        fields.require_finite(group, "walk")
    source_rigs = [_source_rig(rig, clip) for clip in clips]
    rig_fingerprints = {each: _rig_fingerprint(each) for each in {rig, *source_rigs}}
    fingerprints = [
        ClipFingerprint(
            rig=rig_fingerprints[rig],
            source_rig=rig_fingerprints[source_rig],
            fps=clip.fps,
            keys=action_fingerprints.get(clip.action.session_uid),
        )
        for clip, source_rig in zip(clips, source_rigs, strict=True)
    ]
    settings = [database_settings.read_clip(library, clip) for clip in clips]
    schema = database_settings.read_schema(rig.arcstride_character)
    return DatabaseInputs(rig_fingerprints[rig], fingerprints, settings, schema)


def _building(
    rig: bpy.types.Object, inputs: DatabaseInputs, previous: CachedDatabase | None, read_keys: _ReadKeys
) -> Job[CachedDatabase]:
    motions, causes = yield from _sampling(rig, inputs, previous.motions if previous else {}, read_keys)
    listed = list(zip(inputs.fingerprints, inputs.settings, strict=True))
    left_out = [LeftOut(each.key, each.name, causes[key]) for key, each in listed if key in causes]
    if left_out and not motions:
        raise Refusal(left_out[0].cause)
    clips = [settings.with_motion(*motions[key]) for key, settings in listed if key in motions]
    if all(clip.motion.frames < SHORTEST_SEGMENT for clip in clips):
        yield 0.0, "Fitting the starter clips"
        clips += fallback.retargeted(bodies.placed_rest_pose(rig).skeleton, bodies.body_of(rig))
    # A rest pose can be too odd to show a body, as a BVH file's often is. The rig's own clips may still show it.
    body = bodies.found_body(rig).body
    try:
        built = database.build(clips, inputs.schema, previous and previous.database, bodies.mapping(rig), body)
    except Refusal as cause:
        raise Refusal(f"no database was built for '{rig.name}': {cause}") from cause
    return CachedDatabase(inputs, motions, replace(built, left_out=left_out))


def _sampling(
    rig: bpy.types.Object, inputs: DatabaseInputs, known: dict[ClipFingerprint, Retargeted], read_keys: _ReadKeys
) -> Job[tuple[dict[ClipFingerprint, Retargeted], dict[ClipFingerprint, str]]]:
    """Return each usable clip's motion on the character, and why each of the others is unusable.

    Those that are not `known` are sampled. This empties `read_keys`.
    """
    motions = {fingerprint: known[fingerprint] for fingerprint in inputs.fingerprints if fingerprint in known}
    readers, causes = {}, {}
    for index, (fingerprint, clip) in enumerate(zip(inputs.fingerprints, clips_in_use(rig), strict=True)):
        source_rig = _source_rig(rig, clip)
        action_keys = read_keys.pop((clip.action, source_rig), None)
        if fingerprint in motions:
            continue
        yield index / len(inputs.fingerprints), f"Indexing {clip.action.name}"
        if fingerprint.needs_conversion and source_rig.data != rig.data:
            bodies.body_of(rig)  # a character that cannot take clips is at fault itself
        try:
            if source_rig not in readers:
                readers[source_rig] = _clip_reader(source_rig, rig, fingerprint.needs_conversion)
            motions[fingerprint] = readers[source_rig](clip, action_keys)
        except Refusal as cause:
            causes[fingerprint] = str(cause)
    return motions, causes


def _clip_reader(
    source_rig: bpy.types.Object, rig: bpy.types.Object, needs_conversion: bool
) -> Callable[[Any, ActionKeys | None], Retargeted]:
    """Return a function that samples a clip of the source rig as a motion of `rig`, at `RATE`."""
    skeleton = bodies.rest_pose(source_rig).skeleton
    convert = _converter(source_rig, rig) if needs_conversion else None
    body = bodies.found_body(source_rig).body
    farthest = _FARTHEST_BONE * skeleton.reach.max() * rigs.stance(source_rig).scale

    def read(clip: Any, action_keys: ActionKeys | None) -> Retargeted:
        first, last = clip.action.frame_range
        seconds = min((last - first) / clip.fps, sampling.LONGEST_CLIP)
        # The last sample falls on the last key, so that a cycle closes whatever its own frame rate.
        frames = np.linspace(first, last, round(seconds * RATE) + 1)
        motion = sampling.read_motion(source_rig, skeleton, clip.action, clip.fps, RATE, frames, action_keys)
        if max(np.abs(track).max() for track in motion.offsets) > farthest:
            raise Refusal(f"'{clip.action.name}' takes a bone impossibly far from the others")
        motion = bodies.with_still_bones_carried(source_rig, body, motion) if body else motion
        return convert(motion) if convert else Retargeted.unchanged(motion)

    return read


def _converter(source_rig: bpy.types.Object, rig: bpy.types.Object) -> Callable[[Motion], Retargeted]:
    """Return a function that turns a motion of the source rig into one of `rig`."""
    if rig.data == source_rig.data and rigs.shape_state(rig) == rigs.shape_state(source_rig):
        source, target = rigs.stance(source_rig), rigs.stance(rig)
        rotation, size = vec.unit(quat.multiply(target.tilt, quat.inverse(source.tilt))), target.scale / source.scale
        own = bodies.placed_rest_pose(rig).skeleton
        return lambda motion: Retargeted.unchanged(reparented(motion.transformed(rotation, size), own))
    source_skeleton, skeleton = (bodies.placed_rest_pose(each).skeleton for each in (source_rig, rig))
    return Retargeter(source_skeleton, bodies.body_of(source_rig), skeleton, bodies.body_of(rig))


def fill_schema(character: Any) -> None:
    """Replace the schema's channels by the default ones, to be edited."""
    character.schema.clear()
    for channel in DEFAULT_SCHEMA:
        row = character.schema.add()
        row.kind = channel.kind.name
        row.weight = channel.weight
        row.part = channel.part or "HIPS"
        row.offsets = ", ".join(map(str, channel.offsets)) or row.offsets


def fill_mapping(rig: bpy.types.Object) -> None:
    """Fill in the bone map with the bones that are found for each role, to be checked and edited."""
    has_own_clips = clip_owner(rig) == rig and any(not clip.source for clip in clips_in_use(rig))
    if has_own_clips and not bodies.found_body(rig).body:
        built = current(rig)
        body, names = built.body, built.clips[0].motion.skeleton.names
    else:
        body, names = bodies.body_of(rig), bodies.rest_pose(rig).skeleton.names
    for role, bone in body.roles.items():
        name = "" if bone is None else names[bone]
        setattr(rig.arcstride_character.bones, role, name if name in rig.data.bones else "")
