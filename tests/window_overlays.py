"""Each overlay lies where its geometry projects, and nowhere else. window.py runs it."""

import bpy
import checkout
import numpy as np
import stage
import walking
from scipy.spatial import KDTree
from screen import clear, look_at, on_screen, pixels, shot

_EDGE = 4  # pixels: half a line's width, and its smoothing


def drawn_by(*names):
    """Return the pixels that some of the overlay's draw handlers change, and their colours."""
    overlay = checkout.module("panels.overlay")
    overlay.unregister()
    without = yield from pixels()
    handlers = [
        bpy.types.SpaceView3D.draw_handler_add(
            getattr(overlay, name), (), "WINDOW", "POST_PIXEL" if "labels" in name else "POST_VIEW"
        )
        for name in names
    ]
    colours = yield from pixels()
    for handler in handlers:
        bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")
    overlay.register()
    changed = np.abs(colours - without).max(axis=2) > 12
    return np.argwhere(changed), colours[changed]


def projected(points):
    return np.array([on_screen(point)[:] for point in np.reshape(points, (-1, 3))])


def along(points, step=0.02):
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
    return np.transpose([np.interp(np.arange(0, lengths[-1], step), lengths, axis) for axis in np.transpose(points)])


def lies_on(drawn, points, reach=0.0, covering=0.9):
    """Check that all that is drawn is within a reach of the points, and that most of the points are drawn at."""
    wanted = projected(points)
    radii = np.linalg.norm(projected(np.reshape(points, (-1, 3)) + np.array([reach, 0, 0])) - wanted, axis=1)
    gaps, nearest = KDTree(wanted).query(drawn)
    assert len(drawn) and (gaps - radii[nearest]).max() < _EDGE, (
        f"drawn {(gaps - radii[nearest]).max():.0f} px astray, at {drawn[gaps.argmax()]}"
    )
    assert np.mean(KDTree(drawn).query(wanted)[0] < radii + _EDGE) >= covering, "it is not all drawn"


def of_colour(drawn, colours, test):
    return drawn[test(*colours.T)]


def a_throw():
    clear()
    look_at((4, 0, 0.5), 12)
    made = stage.launcher(velocity=(4, 1, 5), start_frame=1, max_bounces=2, ghosts=0, show_ticks=False)
    flight = stage.flight()
    made.arcstride_throw.curve.hide_set(True)
    made.select_set(False)  # its gizmo would cover the handle
    line, hits = stage.line(made), np.array([hit.position for hit in flight.contacts])
    top = line[line[:, 2].argmax()]
    drawn, colours = yield from drawn_by("_draw_throw")
    handle = along([line[0], line[0] + 0.2 * np.array([4, 1, 5])])
    lies_on(of_colour(drawn, colours, lambda r, g, b: (r > 200) & (g > 120) & (b < 90)), np.r_[along(line), handle])
    lies_on(of_colour(drawn, colours, lambda r, g, b: (r > 200) & (g < 100)), hits - [0, 0, 0.09], 0.16)
    lies_on(of_colour(drawn, colours, lambda r, g, b: b > r + 50), along([top, (*top[:2], 1)]))
    turns = np.linspace(0, 2 * np.pi, 60)
    rings = (hits[:, None] + np.c_[0.15 * np.cos(turns), 0.15 * np.sin(turns), 0 * turns - 0.09]).reshape(-1, 3)
    lies_on(drawn, np.r_[along(line), handle, rings, along([top, (*top[:2], 1)])])

    stage.configure(made, ghosts=5, show_ticks=True)
    more, _ = yield from drawn_by("_draw_throw")
    more = more[KDTree(drawn).query(more)[0] > 1]
    ghosts = (dense := along(line))[np.linspace(0, len(dense) - 1, 5).astype(int)]
    ticks = flight.positions(np.arange(0, flight.duration, 1 / bpy.context.scene.render.fps))
    lies_on(more, np.r_[ticks, ghosts], 0.11, covering=0)  # the line hides most of each short tick
    assert KDTree(more).query(projected(ticks[9::10]))[0].max() < 7, "every tenth frame has a long tick"
    assert (KDTree(more).query_ball_point(projected(ghosts[1:]), 8, return_length=True) > 40).all(), (
        "the ghosts are there"
    )

    labels, _ = yield from drawn_by("_draw_labels")
    anchors = projected(np.r_[[top], hits])
    offsets = labels[:, None] - anchors
    beside = ((offsets > (0, 0)) & (offsets < (80, 24))).all(axis=2)
    assert beside.any(axis=1).all(), f"a label is astray, at {labels[~beside.any(axis=1)][0]}"
    assert beside.any(axis=0).all(), "each point has its label"
    yield from shot("overlay_throw")


def a_walk():
    clear()
    look_at((4, 0, 0.5), 11)
    rig = walking.mannequin()
    walking.match(rig, walking.BEND)
    toes = walking.joints(rig)[:, walking.TOES]
    planted = toes[1:][(np.linalg.norm(np.diff(toes, axis=0), axis=2) < 1e-3) & (toes[1:, :, 2] < 0.025)]
    drawn, _ = yield from drawn_by("_draw_walk")
    path = along(walking.BEND)
    off_the_line = drawn[KDTree(projected(path)).query(drawn)[0] > _EDGE]
    lies_on(drawn, np.r_[path, planted], 0.22)
    assert np.mean(KDTree(drawn).query(projected(path))[0] < _EDGE) > 0.95, "the line is on the path"
    assert np.mean(KDTree(off_the_line).query(projected(planted))[0] < 7) > 0.8, "the prints are under the feet"

    stage.go(120)
    rig.arcstride_character.path.location.y = 1.5
    yield 1.0
    drawn, colours = yield from drawn_by("_draw_walk")
    yield from shot("overlay_preview")
    walking.match(rig)
    stage.go(120)
    ends = [rig.pose.bones[name] for name in ("head", "hand.L", "hand.R", "toe.L", "toe.R")]
    limbs = [along([bone.head[:] for bone in (end, *end.parent_recursive[:-1])]) for end in ends]
    figure = of_colour(drawn, colours, lambda r, g, b: (r > 175) & (b > 230) & (g > r) & (b > g))
    figure = figure[KDTree(projected(path + np.array([0, 1.5, 0]))).query(figure)[0] > 25]
    lies_on(figure, np.concatenate(limbs), covering=0.6)


def a_body():
    clear()
    rig = walking.mannequin()
    checkout.module("addon.versions").assign_action(rig, bpy.data.actions["Run (procedural)"])
    rig.rotation_euler.z, rig.scale = 0.7, (1.5, 1.5, 1.5)
    stage.go(5)
    look_at(rig.matrix_world @ rig.pose.bones["hips"].head, 4)
    drawn, _ = yield from drawn_by("_draw_body", "_draw_body_labels")
    assert not len(drawn), "it is off until it is asked for"

    rig.arcstride_character.show_body = True
    drawn, colours = yield from drawn_by("_draw_body")
    for side, is_its_colour in (("L", lambda r, g, b: b > r + 120), ("R", lambda r, g, b: r > b + 150)):
        arm = ["chest", *(f"{part}.{side}" for part in ("upper_arm", "forearm", "hand"))]
        leg = ["hips", *(f"{part}.{side}" for part in ("thigh", "shin", "foot", "toe"))]
        limbs = [along(walking.joints(rig, names, [5])[0]) for names in (arm, leg)]
        lies_on(of_colour(drawn, colours, is_its_colour), np.concatenate(limbs), covering=0.8)
    labels, _ = yield from drawn_by("_draw_body_labels")
    gaps = KDTree(labels).query(projected(walking.joints(rig, ["head", "hand.L", "hand.R"], [5])))[0]
    assert gaps.max() < 20, "the joints have their labels"
    yield from shot("overlay_body")


def overlays():
    bpy.context.preferences.system.viewport_aa = "OFF"  # it goes on refining edges between screenshots
    yield from a_throw()
    yield from a_walk()
    yield from a_body()
