"""What all buttons share: one undo step, a reason when disabled, and refusals as one sentence."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import bpy

from ..addon import Job, Refusal, caches, finish, rollback, subjects, workspace


def sentence(cause: object) -> str:
    text = str(cause)
    return text[:1].upper() + text[1:]


class Button(bpy.types.Operator):
    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: bpy.types.Context) -> str | None:
        """Do the work, and return what to tell the artist."""
        raise NotImplementedError

    def involved(self, context: bpy.types.Context) -> list[bpy.types.Object]:
        """Return the launchers and characters that it works on."""
        return []

    @contextmanager
    def working(self, context: bpy.types.Context) -> Iterator[None]:
        caches.settle_doubts()
        with workspace.prepared(context, self.involved(context)), rollback.guarded(context):
            yield

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            with self.working(context):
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
        try:
            if not subject:
                raise Refusal(message)
            subjects.require_editable(subject)
        except Refusal as refusal:
            cls.poll_message_set(str(refusal))
            return False
        return True

    @classmethod
    def needs_character(cls, context: bpy.types.Context) -> bool:
        if context.mode == "EDIT_ARMATURE":
            return cls.needs(None, "Leave Edit Mode first")
        return cls.needs(subjects.character(context), "Select an armature, or import clips to make one")


class ThrowButton(Button):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(subjects.launcher(context), "Select a launcher, or add a throw")

    @staticmethod
    def launcher(context: bpy.types.Context) -> Any:
        return subjects.launcher(context)

    def involved(self, context: bpy.types.Context) -> list[bpy.types.Object]:
        return [self.launcher(context)]


class CharacterButton(Button):
    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs_character(context)

    @staticmethod
    def rig(context: bpy.types.Context) -> Any:
        return subjects.character(context)

    def involved(self, context: bpy.types.Context) -> list[bpy.types.Object]:
        return [self.rig(context)]


class LongButton(Button):
    """From a script it finishes before returning. From a click it shows its progress, and Esc stops it."""

    holds_the_scene = True  # so live updates wait
    _clicked = False

    def job(self, context: bpy.types.Context) -> Job[str | None]:
        """Return what to tell the artist."""
        raise NotImplementedError

    def run(self, context: bpy.types.Context) -> str | None:
        return finish(self.job(context))

    def guarded_job(self, context: bpy.types.Context) -> Job[str | None]:
        with self.working(context):
            return (yield from self.job(context))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        self._clicked = True
        return self.execute(context)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        # Adjust Last Operation and Repeat Last execute this same operator again, and must not find it modal.
        clicked, self._clicked = self._clicked, False
        if not clicked or bpy.app.background:
            return super().execute(context)
        self._job, self._timer = (
            self.guarded_job(bpy.context),
            context.window_manager.event_timer_add(0.001, window=context.window),
        )
        context.window_manager.progress_begin(0, 100)
        context.workspace.status_text_set(f"{self.bl_label}. Esc stops.")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        # Every other event is swallowed, so that nothing is edited under the job.
        status = "CANCELLED" if event.type == "ESC" else "RUNNING_MODAL"
        try:
            began = perf_counter()
            while event.type == "TIMER" and perf_counter() - began < 0.05:
                share, doing = next(self._job)
                context.window_manager.progress_update(100 * share)
                context.workspace.status_text_set(f"{doing} ({share:.0%}). Esc stops.")
        except StopIteration as done:
            status = "FINISHED"
            if done.value:
                self.report({"INFO"}, done.value)
        except Refusal as refusal:
            status = "CANCELLED"
            self.report({"ERROR"}, sentence(refusal))
        except BaseException:
            self.cancel(context)
            raise
        if status != "RUNNING_MODAL":
            self.cancel(context)
        elif event.type == "TIMER":
            return {"PASS_THROUGH"}  # it may be another's, such as the one that slides panels into place
        return {status}

    def cancel(self, context: bpy.types.Context) -> None:
        if timer := getattr(self, "_timer", None):
            self._timer = None
            self._job.close()
            context.window_manager.event_timer_remove(timer)
            context.window_manager.progress_end()
            context.workspace.status_text_set(None)
            for area in context.screen.areas:
                area.tag_redraw()
