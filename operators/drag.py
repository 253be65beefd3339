"""Dragging the velocity handle in the viewport."""

from typing import Any

import bpy
from bpy_extras.view3d_utils import region_2d_to_location_3d
from mathutils import Vector

from ..addon import subjects
from .base import ThrowButton

_PRECISION = 0.1  # of the pointer's movement while Shift is held, as in Blender's own tools


class DragVelocity(ThrowButton):
    """Drag to set the throw's direction and speed; hold Shift for fine control, Ctrl to keep the speed"""

    bl_idname, bl_label = "arcstride.drag_velocity", "Drag Velocity"
    bl_options = {"UNDO", "INTERNAL", "BLOCKING"}

    def _pointer(self, context: bpy.types.Context, event: bpy.types.Event) -> Vector:
        mouse = (event.mouse_region_x, event.mouse_region_y)
        return region_2d_to_location_3d(context.region, context.region_data, mouse, self._handle)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        launcher = self.launcher(context)
        self._before, self._handle = launcher.arcstride_throw.velocity.copy(), subjects.handle_of(launcher)
        self._last = self._pointer(context, event)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        launcher = self.launcher(context)
        throw = launcher.arcstride_throw
        if event.type in ("ESC", "RIGHTMOUSE"):
            throw.velocity = self._before
            return {"CANCELLED"}
        if event.type == "MOUSEMOVE":
            pointer = self._pointer(context, event)
            self._handle += (pointer - self._last) * (_PRECISION if event.shift else 1)
            self._last = pointer
            place, axes = subjects.release_of(launcher)
            velocity = axes.inverted() @ (self._handle - place) / subjects.HANDLE_TIME
            throw.velocity = velocity.normalized() * self._before.length if event.ctrl else velocity
        return {"FINISHED"} if event.type == "LEFTMOUSE" and event.value == "RELEASE" else {"RUNNING_MODAL"}


CLASSES = (DragVelocity,)
