"""Bakes throws onto their projectiles, and clears them again."""

from bisect import bisect_left, insort
from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import pairwise

import bpy
import numpy as np

from ...core.errors import Refusal
from ...core.math.key_fitting import closest_keys
from ...core.math.vectors import Array
from .. import Job, key_tables, playback, rollback, scene, spaces, stack, tracks
from ..colliders import collider_set, collision_world
from ..formats import require_known
from ..subjects import bake_records, stands_for, throw_strips
from . import bodies, channels, key_layers, lines, requests, stories, strip_layers
from .key_layers import Layer
from .requests import Prediction


@dataclass(frozen=True)
class Baked:
    prediction: Prediction
    remarks: list[str]


@dataclass
class _Prop:
    """A projectile with every throw lifted off."""

    item: bpy.types.Object
    layers: list[Layer]  # to lay again, in order of release
    remarks: list[str]
    moves: bool = True  # by itself, without them

    def lay(self) -> None:
        if self.layers and key_layers.can_take_keys(self.item):
            key_layers.lay(self.item, self.layers, self.moves)
        elif self.layers:
            self.remarks += strip_layers.lay(self.item, self.layers, self.moves)
        self.item.update_tag(refresh={"OBJECT", "TIME"})


def _lifted(item: bpy.types.Object, launchers: list[bpy.types.Object], remark: str) -> _Prop:
    """Lift all throws, and drop those of the launchers, but for what the artist has made of them."""
    require_known(item, *(record.format for record in bake_records(item)))
    stack.leave_tweak_mode(item)
    key_layers.keep(item)
    prop = _Prop(item, [], [])
    prop.remarks += key_layers.spare_approved(item)
    theirs = {*launchers, *(each.override_library.reference for each in launchers if each.override_library)}
    releases = {launcher.arcstride_throw.start_frame for launcher in launchers}
    for layer in [*key_layers.lift(item), *strip_layers.lift(item)]:
        # A deleted launcher's keys stay, unless one of these throws starts with them and so stands in for it.
        if layer.launcher in theirs or (
            layer.release in releases and not (layer.launcher and layer.launcher.users_scene)
        ):
            key_layers.give_back(item, layer)
        else:
            insort(prop.layers, layer, key=lambda layer: layer.release)
    for track, strip in throw_strips(item):
        if strip.action.arcstride_bakes[0].launcher in theirs:
            strip_layers.give_up(item, track)
            prop.remarks.append(f"The strip '{strip.name}' is no longer as it was baked, so {remark}")
    item.update_tag(refresh={"OBJECT", "TIME"})
    return prop


def without_throws(item: bpy.types.Object) -> None:
    """Take every throw off a new copy of a projectile."""
    key_layers.lift(item)
    if item.animation_data and item.animation_data.action:
        key_layers.own_action(item)  # now, or the last copy to be keyed would be left with the original
    for track, _ in throw_strips(item):
        item.animation_data.nla_tracks.remove(track)


def bake_all(
    context: bpy.types.Context, launchers: list[bpy.types.Object], alike: Container[bpy.types.Object] = ()
) -> Job[list[Baked]]:
    """Those that are `alike` have fresh copies of another's projectile, whose check stands for theirs."""
    throwers: dict[bpy.types.Object, list[bpy.types.Object]] = {}
    present = set(context.scene.objects)
    for launcher in sorted(launchers, key=lambda launcher: launcher.arcstride_throw.start_frame):
        throwers.setdefault(checked_projectile(launcher, present), []).append(launcher)
    props = {item: _lifted(item, own, "it stays under the new one") for item, own in throwers.items()}
    seen = collider_set.current(context, scene.metres_per_unit(context.scene))
    foresee(context, [(launcher, launcher.arcstride_throw.start_frame) for launcher in launchers])
    bodies.forms_of(
        context, seen, [(each.arcstride_throw.projectile, each.arcstride_throw.start_frame) for each in launchers]
    )
    made, checks = {}, {}
    for item, prop in props.items():
        sources, own = spaces.Sources(item, seen.animated), stories.own_frames(item)
        prop.moves = sources.moves
        for launcher in throwers[item]:
            yield len(made) / len(launchers), f"Baking {launcher.name}"
            made[launcher], checks[launcher] = _add_throw(context, prop, launcher, sources, own)
    for item, prop in props.items():
        prop.lay()
        made[throwers[item][0]].remarks.extend(prop.remarks)
        for layer, later in pairwise(prop.layers):
            if check := checks.get(layer.launcher):
                thrown_again = later.span[0] - 4 * closest_keys(check.last)
                checks[layer.launcher] = replace(check, last=min(check.last, thrown_again))
    playback.verify(context, [check for launcher, check in checks.items() if launcher not in alike])
    for launcher in launchers:
        made[launcher].remarks.extend(lines.show(context, launcher, made[launcher].prediction))
        if launcher.arcstride_throw.cleared:
            rollback.keep(launcher.arcstride_throw, "cleared")
            launcher.arcstride_throw.cleared = False
    return [made[launcher] for launcher in launchers]


def _add_throw(
    context: bpy.types.Context, prop: _Prop, launcher: bpy.types.Object, sources: spaces.Sources, own: list[stack.Span]
) -> tuple[Baked, playback.Check]:
    """Fly a throw and add it to the projectile's layers. `own` says when its own animation has it."""
    release = launcher.arcstride_throw.start_frame
    index = bisect_left(prop.layers, release, key=lambda layer: layer.release)
    earlier = prop.layers[index - 1] if index else None
    prediction = requests.predict(context, launcher, rotation=_left_by(earlier, release, own))
    story = stories.of(context, launcher, prediction, sources, own, was_thrown=bool(earlier))
    tables, check = channels.fitted(context, launcher, prediction, sources, story)
    insort(prop.layers, Layer(launcher, release, prediction.signature, tables), key=lambda layer: layer.release)
    return Baked(prediction, _set_aside(prop.item, own, check)), check


def foresee(context: bpy.types.Context, throws: list[tuple[bpy.types.Object, int]]) -> None:
    """Read in one pass what launchers will need from other frames, to throw on the given ones."""
    seen, flights, wanted = collider_set.current(context, scene.metres_per_unit(context.scene)), [], []
    for launcher, release in throws:
        settings, clock = launcher.arcstride_throw, requests.clock_of(context, launcher, release)
        flights.append((requests.filter_of(seen.kin, launcher), clock, settings.duration))
        first = release
        if launcher.session_uid in seen.animated:
            is_copy = bool(settings.volley_of) or release != settings.start_frame
            first = min(stories.hold_start(context, settings, release, is_copy), release)
            frames = np.r_[stories.whole_frames(first, release) if is_copy else [], requests.glance_frames(release)]
            wanted.append((tracks.world_probe(launcher), frames))
        last = max(clock.frame(settings.duration) + 1, scene.frame_range(context.scene)[1])
        for probe in spaces.Sources(settings.projectile, seen.animated).probes if len(throws) > 1 else ():
            wanted.append((probe, stories.whole_frames(first, last)))
    collision_world.foresee(context, seen, flights)
    tracks.fill(context, wanted)


def _left_by(earlier: Layer | None, release: float, own: list[stack.Span]) -> dict[str, Array]:
    """Return the rotation channels as an earlier throw leaves them, so that the next takes over without a jump."""
    if not earlier or stack.resumes(own, earlier.span[1]) <= release:
        return {}
    found: dict[str, list[float]] = {}
    for (path, _), table in sorted(earlier.channels.items(), key=lambda pair: pair[0]):
        found.setdefault(path, []).append(key_tables.cut(table, release)[0]["co"][0, 1])
    whole = {path: values for path, values in found.items() if len(values) == 3 + ("euler" not in path)}
    return {path: np.array(values, float) for path, values in whole.items() if "rotation" in path}


def _set_aside(item: bpy.types.Object, own: list[stack.Span], check: playback.Check) -> list[str]:
    count = sum(check.first < first == last <= check.last for first, last in own)
    return [
        f"The keys of '{item.name}' on {count} frame(s) of the flight are set aside; Clear Bake brings them back"
    ] * bool(count)


def clear(context: bpy.types.Context, launcher: bpy.types.Object) -> list[str]:
    """Return remarks."""
    props = [_lifted(item, [launcher], "it stays") for item in baked_objects(launcher)]
    for prop in props:
        if prop.layers:
            seen = collider_set.current(context, scene.metres_per_unit(context.scene))
            prop.moves = spaces.Sources(prop.item, seen.animated).moves
        prop.lay()
        rollback.on_success(lambda item=prop.item: _tidy(item))
    launcher.arcstride_throw.cleared = True
    return [remark for prop in props for remark in prop.remarks]


def _tidy(item: bpy.types.Object) -> None:
    key_layers.drop_empty_action(item)
    if not throw_strips(item):
        stack.restore(item)
        key_layers.drop_empty_action(item)
    item.update_tag(refresh={"OBJECT", "TIME"})


def baked_objects(launcher: bpy.types.Object) -> list[bpy.types.Object]:
    local = (item for item in bpy.data.objects if not item.library)
    return [item for item in local if any(stands_for(launcher, record.launcher) for record in bake_records(item))]


def checked_projectile(launcher: bpy.types.Object, present: set[bpy.types.Object]) -> bpy.types.Object:
    prop = launcher.arcstride_throw.projectile
    if prop not in present:
        raise Refusal("the throw has no projectile in this scene to key")
    if prop.library:
        raise Refusal(f"'{prop.name}' is linked from another file, so it cannot be keyed")
    switched = stack.keyed_paths(prop) | stack.driven_paths(prop)  # the check of the bake finds if it lets go in time
    body = prop.rigid_body
    if body and body.type == "ACTIVE" and not body.kinematic and "rigid_body.kinematic" not in switched:
        raise Refusal(f"'{prop.name}' is an active rigid body, which would override its keys")
    return prop
