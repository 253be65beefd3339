"""The handle that sets a throw's direction and speed."""

import bpy
from mathutils import Matrix

from ..addon import subjects


class ARCSTRIDE_GGT_velocity(bpy.types.GizmoGroup):
    bl_label, bl_space_type, bl_region_type, bl_options = "Throw Velocity", "VIEW_3D", "WINDOW", {"3D", "PERSISTENT"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        item = context.object
        return bool(item) and item.arcstride_throw.is_launcher and item.select_get()

    def setup(self, context: bpy.types.Context) -> None:
        handle = self.gizmos.new("GIZMO_GT_move_3d")
        handle.target_set_operator("arcstride.drag_velocity")
        handle.draw_options, handle.scale_basis = {"FILL", "ALIGN_VIEW"}, 0.13
        handle.color, handle.alpha, handle.color_highlight, handle.alpha_highlight = (1, 0.75, 0.1), 0.9, (1, 1, 1), 1

    def draw_prepare(self, context: bpy.types.Context) -> None:
        self.gizmos[0].matrix_basis = Matrix.Translation(subjects.handle_of(context.object))


CLASSES = (ARCSTRIDE_GGT_velocity,)
