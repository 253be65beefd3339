"""Saves an example's scene, and a picture of it."""

import sys
from pathlib import Path

import checkout

# isort: split
import bpy
import numpy as np


def folder_asked_for() -> Path:
    return Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else checkout.ROOT / "build"


def save(blend: Path, size: tuple[int, int], frames: list[int], columns: int = 1) -> None:
    """Beside the .blend goes a PNG of the frames in rows, each a column's share of `size`."""
    scene, picture = bpy.context.scene, blend.with_suffix(".png")
    # Cycles needs no graphics card or display.
    scene.render.engine, scene.cycles.samples = "CYCLES", 24  # pyright: ignore[reportOptionalMemberAccess]
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.filepath = f"//{picture.name}"
    scene.frame_set(frames[0])
    blend.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), compress=True)

    scene.render.resolution_x, scene.render.resolution_y = (side // columns for side in size)
    edge = 2 if len(frames) > 1 else 0
    border = ((edge, edge), (edge, edge), (0, 0))
    panels = [np.pad(_rendered(frame, picture), border, constant_values=1) for frame in frames]
    # Blender's images run from the bottom up.
    pixels = np.vstack([np.hstack(panels[first : first + columns]) for first in range(0, len(panels), columns)][::-1])
    sheet = bpy.data.images.new(picture.name, pixels.shape[1], pixels.shape[0])
    sheet.pixels = pixels.ravel().tolist()
    sheet.save(filepath=str(picture))
    print(f"Wrote {blend} and {picture}")


def _rendered(frame: int, picture: Path) -> np.ndarray:
    """A render's pixels can be read only from its file."""
    bpy.context.scene.frame_set(frame)
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(str(picture))
    return np.array(image.pixels).reshape(image.size[1], image.size[0], 4)
