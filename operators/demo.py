"""The demo button."""

import bpy

from .base import Button


class Demo(Button):
    """Make a new scene with a baked throw, disc flight and walk; the present scene is left alone"""

    bl_idname, bl_label = "arcstride.demo", "Demo Scene"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon import demo, scene

        scene.leave_edit_modes(context)
        scene.window_of(context).scene = bpy.data.scenes.new("Arcstride Demo")
        demo.build(context)
        if context.region_data:
            context.region_data.view_perspective = "CAMERA"
        return "Press Space to play"


CLASSES = (Demo,)
