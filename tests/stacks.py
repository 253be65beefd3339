"""The things that artists have on their objects before a bake, and a record of their work to compare."""

import bpy
import checkout
import numpy as np
from snapshots import key_field
from stage import animate, curves, link

_KEY_KINDS = "interpolation", "handle_left_type", "handle_right_type"


def channels(action):
    if not hasattr(action, "layers") or bpy.app.version < (4, 4):
        return list(action.fcurves)
    return [
        curve for layer in action.layers for strip in layer.strips for bag in strip.channelbags for curve in bag.fcurves
    ]


def push_down(item, **settings):
    """As the NLA editor's button does."""
    data = item.animation_data
    action, slot = data.action, getattr(data, "action_slot", None)
    strip = data.nla_tracks.new().strips.new(action.name, int(action.frame_range[0]), action)
    if slot:
        strip.action_slot = slot
    strip.frame_start_ui = action.frame_range[0]
    strip.blend_type, strip.extrapolation = data.action_blend_type, data.action_extrapolation
    data.action, data.action_blend_type, data.action_extrapolation = None, "REPLACE", "HOLD"
    for name, value in settings.items():
        setattr(strip, name, value)
    return strip


def drive(owner, path, index, expression):
    driver = owner.driver_add(path, index) if index is not None else owner.driver_add(path)
    driver.driver.expression = expression
    return driver.driver


def moving_parent(item, at=0, size=1.0):
    parent = link("Carrier")
    animate(parent, "location", {at + 1: (0, 0, 0), at + 200: (size, 3 * size, 0.5 * size)}, "BEZIER")
    animate(parent, "rotation_euler", {at + 1: (0, 0, 0), at + 200: (0, 0, 1.5)}, "BEZIER")
    item.parent = parent
    return parent


def to_samples(item):
    for curve in curves(item):
        first, last = curve.range()
        curve.convert_to_samples(int(first), int(last) + 1)


def contents_of(action):
    def of_curve(curve):
        points = np.array([key_field(curve, name) for name in ("co", "handle_left", "handle_right")], float)
        kinds = [key_field(curve, name, 1, np.uint8).tobytes() for name in _KEY_KINDS]
        samples = [point.co[:] for point in curve.sampled_points]
        return np.round(points, 3).tolist(), kinds, samples, [each.type for each in curve.modifiers], curve.mute

    found = sorted(((curve.data_path, curve.array_index), of_curve(curve)) for curve in channels(action))
    return found, [marker.name for marker in action.pose_markers]


def work():
    """Return the actions that would be saved, the drivers and the strips, by name."""
    saved = {action.name: contents_of(action) for action in bpy.data.actions if action.users}
    animated = [item for item in (*bpy.data.objects, *bpy.data.curves) if item.animation_data]
    drivers = {
        (item.name, each.data_path, each.array_index, each.mute, each.driver.expression)
        for item in animated
        for each in item.animation_data.drivers
    }
    strips = {
        (item.name, strip.action.name, strip.frame_start, strip.frame_end, strip.action_frame_start, strip.blend_type)
        for item in animated
        for track in item.animation_data.nla_tracks
        for strip in track.strips
    }
    return saved, drivers, strips


def arrangement(item):
    data = item.animation_data
    tracks = [(track.name, track.mute, track.is_solo, len(track.strips)) for track in data.nla_tracks] if data else []
    active = data and data.action and (data.action.name, data.action_blend_type, data.action_influence, data.use_nla)
    return active, tracks


def prediction(made):
    return checkout.module("addon.caches").store.predictions[made.session_uid]


def press(name, item):
    bpy.context.view_layer.objects.active = item
    assert getattr(bpy.ops.arcstride, name)() == {"FINISHED"}


def at_keys(frames):
    """Go to each frame of the keys, wherever Time Stretching shows it."""
    scene = bpy.context.scene
    for frame in frames:
        playhead = float(frame) * scene.render.frame_map_new / scene.render.frame_map_old
        scene.frame_set(int(playhead // 1), subframe=playhead % 1)
        yield frame


def played(item, frames):
    return np.array([np.array(item.matrix_world, float) for _ in at_keys(frames)])


def miss(made, until=0):
    """Return how far, in metres, a projectile that is centred on its origin strays from its flight or its rest."""
    predicted = prediction(made)
    shot, (release, end) = predicted.request, predicted.frames
    frames = np.arange(release, max(end, until) + 1e-6)
    wanted = predicted.flight.positions(np.minimum(shot.clock.time(frames), predicted.flight.duration))
    return np.linalg.norm(played(made.arcstride_throw.projectile, frames)[:, :3, 3] * shot.unit - wanted, axis=1).max()
