"""Drives Blender's real window. Each step is a generator that yields the seconds to wait."""

import os
import re
import subprocess
import traceback

import bpy
import checkout
import numpy as np
import stage
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector

SHOTS = checkout.ROOT / "build" / "screenshots"
window = bpy.context.window_manager.windows[0]
area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
view, sidebar = (next(region for region in area.regions if region.type == kind) for kind in ("WINDOW", "UI"))


def event(kind, value, at, **held):
    window.event_simulate(type=kind, value=value, x=int(at[0]), y=int(at[1]), **held)


def key(kind, at):
    event(kind, "PRESS", at)
    event(kind, "RELEASE", at)
    yield 0.1


def click(at):
    for kind, value in (("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS"), ("LEFTMOUSE", "RELEASE")):
        event(kind, value, at)
        yield 0.05
    yield 0.3


def drag(points, release=True):
    event("MOUSEMOVE", "NOTHING", points[0] + Vector((1, 1)))
    yield 0.1
    event("MOUSEMOVE", "NOTHING", points[0])
    yield 0.2
    event("LEFTMOUSE", "PRESS", points[0])
    for point in points:
        yield 0.03
        event("MOUSEMOVE", "NOTHING", point)
    yield 0.3
    if release:
        event("LEFTMOUSE", "RELEASE", points[-1])
        yield 0.3


def on_screen(point):
    return location_3d_to_region_2d(view, area.spaces[0].region_3d, point) + Vector((view.x, view.y))


def press(operator, across=0.3):
    """Find a sidebar button by running the pointer down the panel, and click it."""
    found = False
    for y in range(sidebar.y + sidebar.height - 30, sidebar.y, -18):
        at = (sidebar.x + sidebar.width * across, y)
        event("MOUSEMOVE", "NOTHING", at)
        yield 0.0
        yield 0.0
        bpy.context.window_manager.clipboard = ""
        with bpy.context.temp_override(window=window, area=area, region=sidebar):
            if bpy.ops.ui.copy_python_command_button.poll():
                bpy.ops.ui.copy_python_command_button()
        if found := f"arcstride.{operator}(" in bpy.context.window_manager.clipboard:
            yield from click(at)
            break
    assert found, f"no button for {operator}"
    while window.modal_operators:
        yield 0.1


def shot(name):
    area.tag_redraw()
    yield 0.4
    subprocess.run(["scrot", "-o", SHOTS / f"{name}.png"], check=True)


def pixels():
    """Return the colours of the 3D view, by x and y from the window's bottom left."""
    area.tag_redraw()
    yield 0.5
    subprocess.run(["scrot", "-o", path := SHOTS / "pixels.ppm"], check=True)
    width, height = map(int, re.search(rb"\n(\d+) (\d+)\s", data := path.read_bytes()).groups())
    colours = np.frombuffer(data[-3 * width * height :], np.uint8).reshape(height, width, 3)
    path.unlink()
    colours = colours[::-1].swapaxes(0, 1)[window.x :, window.y :][: sidebar.x, : view.y + view.height].astype(int)
    colours[:, : view.y] = 0  # reports come and go in the status bar
    return colours


def look_at(centre, distance):
    seen = area.spaces[0].region_3d
    seen.view_perspective, seen.view_location, seen.view_distance = "PERSP", centre, distance
    seen.view_rotation = Euler((1.15, 0, 0.15)).to_quaternion()


def clear():
    bpy.data.batch_remove(list(bpy.data.objects))
    stage.plane(half=60)
    stage.select()


def run(*parts):
    def script():
        SHOTS.mkdir(parents=True, exist_ok=True)
        checkout.enable_addon()
        area.spaces[0].show_region_ui = True
        yield from key("ESC", (5, 5))
        yield 0.5
        sidebar.active_panel_category = "Arcstride"
        yield 0.3
        for part in chosen:
            yield from part()
        print(f"window: {len(chosen)} passed, 0 failed", flush=True)

    chosen = [part for part in parts if part.__name__ in os.environ.get("PARTS", part.__name__).split()]
    steps = script()

    def advance():
        try:
            with bpy.context.temp_override(window=window):
                return next(steps)
        except StopIteration:
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            subprocess.run(["scrot", "-o", SHOTS / "failure.png"], check=False)
            os._exit(1)

    bpy.app.timers.register(advance, first_interval=1, persistent=True)
