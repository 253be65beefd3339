"""Bakes a throw, a disc flight and a walk, then saves the scene and a picture of it.

uv run tools/demo.py [FOLDER]
"""

import sys
from pathlib import Path

import checkout


def main(folder: Path) -> None:
    import bpy

    checkout.empty_file()
    checkout.enable_addon()
    bpy.ops.arcstride.demo()
    scene = bpy.context.scene
    bpy.data.scenes.remove(next(other for other in bpy.data.scenes if other != scene))
    # Cycles needs no graphics card or display.
    scene.render.engine, scene.cycles.samples = "CYCLES", 24  # pyright: ignore[reportOptionalMemberAccess]
    scene.render.resolution_x, scene.render.resolution_y = 1280, 640
    scene.render.filepath = "//demo.png"
    folder.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "demo.blend"), compress=True)
    bpy.ops.render.render(write_still=True)
    print(f"Wrote {folder / 'demo.blend'} and {folder / 'demo.png'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else checkout.ROOT / "build")
