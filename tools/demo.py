"""Bakes a throw, a disc flight and a walk, then saves the scene and a picture of it.

uv run tools/demo.py [FOLDER]
"""

from pathlib import Path

import checkout

# isort: split
import bpy
import saving


def main(folder: Path) -> None:
    checkout.empty_file()
    checkout.enable_addon()
    bpy.ops.arcstride.demo()
    scene = bpy.context.scene
    bpy.data.scenes.remove(next(other for other in bpy.data.scenes if other != scene))
    saving.save(folder / "demo.blend", (1280, 640), [scene.frame_current])


if __name__ == "__main__":
    main(saving.folder_asked_for())
