"""Sets a launcher's release so that the flight reaches its target."""

import bpy
from mathutils import Vector

from ...core.flight.aim_ball import AimGoal, aim_ball
from ...core.flight.aim_disc import Locks, aim_disc
from .. import rollback
from . import requests


def aim(context: bpy.types.Context, launcher: bpy.types.Object) -> str:
    """Return a remark on the line that was found, if there is one to make."""
    settings, request = launcher.arcstride_throw, requests.prepare(context, launcher)
    rollback.keep(settings, "velocity", "bank")
    target, remark = requests.target_of(context, launcher, request), ""
    arrival = float(request.clock.time(settings.arrival_frame)) if settings.aim_mode == "FRAME" else None
    if settings.kind == "DISC":
        locks = Locks(settings.lock_speed, settings.lock_elevation, settings.lock_hyzer)
        aimed, line = aim_disc(request.throw, request.world, target, locks, settings.aim_line, arrival)
        assert aimed.disc
        settings.bank = aimed.disc.bank
        if settings.aim_line == "ANY" and line != "STRAIGHT":
            remark = f"The present line is blocked, so the disc goes {line.lower()}; pick another under Line"
    else:
        goal = AimGoal(
            settings.aim_arc == "HIGH",
            settings.apex_height * request.unit if settings.aim_mode == "APEX" else None,
            arrival,
            settings.aim_bounces,
        )
        aimed = aim_ball(request.throw, request.world, target, goal)
    settings.velocity = request.axes.inverted() @ Vector(aimed.velocity) / request.unit
    return remark
