"""What all buttons share: one undo step, a reason when disabled, and refusals as one sentence."""

from typing import Any

import bpy

from ..addon import Refusal, subjects


def sentence(cause: object) -> str:
    text = str(cause)
    return text[:1].upper() + text[1:]


class Button(bpy.types.Operator):
    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> str | None:
        """Do the work, and return what to tell the artist."""
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            outcome = self.run(context)
        except Refusal as refusal:
            self.report({"ERROR"}, sentence(refusal))
            return {"CANCELLED"}
        if outcome and not bpy.app.background:
            self.report({"INFO"}, outcome)
        return {"FINISHED"}

    def warn(self, *remarks: str) -> None:
        for remark in filter(None, remarks):
            self.report({"WARNING"}, sentence(remark))

    @classmethod
    def needs(cls, subject: bpy.types.Object | None, message: str) -> bool:
        if not subject:
            cls.poll_message_set(message)
        elif subject.library:
            cls.poll_message_set(f"'{subject.name}' is linked from another file; make a library override first")
        return bool(subject and not subject.library)


class ThrowButton(Button):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(subjects.launcher(context), "Select a launcher, or add a throw")

    @staticmethod
    def launcher(context: bpy.types.Context) -> Any:
        return subjects.launcher(context)


class CharacterButton(Button):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if context.mode == "EDIT_ARMATURE":
            return cls.needs(None, "Leave Edit Mode first")
        return cls.needs(subjects.character(context), "Select an armature, or import clips to make one")

    @staticmethod
    def rig(context: bpy.types.Context) -> Any:
        return subjects.character(context)
