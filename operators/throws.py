"""The buttons for balls and discs."""

from pathlib import Path

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ImportHelper

from ..addon import Job, finish, subjects
from .base import Button, LongButton, ThrowButton


class AddThrow(Button):
    """Add a launcher for the selected object, or with a new ball or disc if nothing is selected"""

    bl_idname, bl_label = "arcstride.add_throw", "Add Throw"
    kind: EnumProperty(
        name="Kind",
        description="What is thrown",
        items=[("BALL", "Ball", "A ball or any prop"), ("DISC", "Disc", "A flying disc")],
    )

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.flight import launchers

        launchers.add_launcher(context, self.kind)


class Predict(ThrowButton):
    """Draw the flight as a curve"""

    bl_idname, bl_label = "arcstride.predict", "Predict"

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.flight import lines

        self.warn(*lines.refresh(context, self.launcher(context)))


class Aim(ThrowButton):
    """Set the release so that the flight reaches the target"""

    bl_idname, bl_label = "arcstride.aim", "Aim"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not super().poll(context):
            return False
        return bool(cls.launcher(context).arcstride_throw.target) or cls.needs(None, "The throw has no target")

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.flight import aim, lines

        self.warn(aim.aim(context, self.launcher(context)))
        self.warn(*lines.refresh(context, self.launcher(context)))


class BakeThrow(ThrowButton):
    """Key the projectile along the flight; its other animation is kept"""

    bl_idname, bl_label = "arcstride.bake_throw", "Bake"

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.flight import bake

        (baked,) = finish(bake.bake_all(context, [self.launcher(context)]))
        self.warn(*baked.remarks)
        first, last = baked.prediction.frames
        return "" if baked.remarks else f"Baked frames {first:.0f} to {last:.0f}"


class ClearBake(ThrowButton):
    """Remove this throw's keys, and put back what they replaced"""

    bl_idname, bl_label = "arcstride.clear_bake", "Clear Bake"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if not super().poll(context):
            return False
        return bool(subjects.bake_record(cls.launcher(context))) or cls.needs(None, "The throw is not baked")

    def run(self, context: bpy.types.Context) -> None:
        from ..addon.flight import bake

        self.warn(*bake.clear(context, self.launcher(context)))


class BakeVolley(LongButton, ThrowButton):
    """Copy this throw with a seeded spread, and predict and bake every copy; replaces its last volley"""

    bl_idname, bl_label = "arcstride.bake_volley", "Bake Volley"

    def job(self, context: bpy.types.Context) -> Job[str]:
        from ..addon.flight import volleys

        remarks = yield from volleys.bake_volley(context, self.launcher(context))
        self.warn(*remarks)
        return "" if remarks else f"Baked {self.launcher(context).arcstride_throw.volley_count} throws"


class LoadDiscTable(ThrowButton, ImportHelper):
    """Load lift, drag and moment by angle of attack from a CSV file, and keep them in this .blend"""

    bl_idname, bl_label = "arcstride.load_disc_table", "Load Table"
    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})

    def run(self, context: bpy.types.Context) -> str:
        from ..addon.flight import disc_models

        path = Path(bpy.path.abspath(self.properties.filepath))
        return f"Loaded {disc_models.load_table(self.launcher(context).arcstride_throw, path)}"


class AddBasket(Button):
    """Add a disc golf target at the 3D cursor"""

    bl_idname, bl_label = "arcstride.add_basket", "Add Basket"

    def run(self, context: bpy.types.Context) -> None:
        from ..addon import scene
        from ..addon.flight import basket

        launcher = subjects.launcher(context)  # before the basket becomes the active object
        target = basket.add_basket(context)
        if launcher and not launcher.library and not launcher.arcstride_throw.target:
            launcher.arcstride_throw.target = target
            scene.activate(context, launcher)


CLASSES = (AddThrow, Predict, Aim, BakeThrow, ClearBake, BakeVolley, LoadDiscTable, AddBasket)
