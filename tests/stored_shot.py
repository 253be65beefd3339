"""Makes the .blend of today's format that every later version must open. Run it once, on the oldest Blender.

python tests/stored_shot.py
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parent.parent / "tools")]
import checkout

# isort: split
import bpy
import numpy as np
from snapshots import settings
from stage import animate, box, curve, go, launcher, link, places, plane, select
from walking import joints, mannequin, match, waypoint

FILES = Path(__file__).parent / "files"
FRAMES = range(1, 200, 9)


def played():
    moving = {name: places(bpy.data.objects[name], FRAMES) for name in ("Crate", "Disc")}
    return moving | {"Mannequin": joints(bpy.data.objects["Mannequin"], frames=FRAMES)}


def build(folder):
    plane(half=60).arcstride_collider.kind = "SOFT"
    animate(crate := box("Crate", 0.1), "location", {1: (0, 3, 1), 12: (0, 4, 1), 190: (3, 3, 3)})
    unbaked = places(crate, FRAMES)
    launcher((0, 4, 1), of=crate, shape="SPHERE", start_frame=12, duration=2, wind=(1, 2, 0), sparse=True)
    bpy.ops.arcstride.bake_throw()
    launcher((0, -3, 1.2), "DISC", max_bounces=0, hyzer=0.2, target=link("Target", location=(20, -3, 0)))
    (folder / "disc.csv").write_text("alpha,cl,cd,cm\n-10,-0.3,0.1,-0.03\n0,0.15,0.08,-0.01\n20,1.1,0.4,0.03\n")
    bpy.ops.arcstride.load_disc_table(filepath=str(folder / "disc.csv"))
    bpy.ops.arcstride.bake_throw()

    rig = mannequin(24)
    clips = rig.arcstride_character.clips
    for index in reversed(range(len(clips))):
        if not clips[index].action.name.startswith(("Walk (", "Slow", "Start", "Stop")):
            bpy.data.actions.remove(clips[index].action)
            clips.remove(index)
    clips[0].tags, clips[1].excluded = "calm", "1-3"
    waypoint(rig, place=0.6, speed=1.0)
    bpy.ops.arcstride.add_row(to="schema")
    bpy.ops.arcstride.find_bones()
    match(rig, path=curve([(0, 0, 0), (3, 1, 0), (7, 0, 0)], smooth=True), use_strip=True)
    go(70)
    bpy.ops.arcstride.block_clip()
    select()
    expected = {"played": {name: poses.round(5).tolist() for name, poses in played().items()}, "settings": settings()}
    bpy.data.texts.new("Expected").write(json.dumps(expected | {"unbaked": np.round(unbaked, 5).tolist()}, indent=0))


if __name__ == "__main__":
    checkout.empty_file()
    checkout.enable_addon()
    with tempfile.TemporaryDirectory() as name:
        build(Path(name))
    FILES.mkdir(exist_ok=True)
    path = FILES / f"format-{checkout.module('addon.formats').FORMAT}.blend"
    # Unlike saving, this leaves out the editors, and the folders that they remember.
    bpy.data.libraries.write(str(path), {bpy.context.scene, bpy.data.texts["Expected"]}, compress=True)
