"""Sets a launcher's release so that the flight reaches its target."""

import bpy
from mathutils import Vector

from ...core.flight.aiming.ball import aim_ball
from ...core.flight.aiming.ball_options import BallOptions
from ...core.flight.aiming.disc import Locks, aim_disc
from .. import rollback
from . import requests


def aim(context: bpy.types.Context, launcher: bpy.types.Object) -> str:
    """Aim the launcher at its target. Return a remark if a disc had to take a detour, or else an empty string."""
    settings = launcher.arcstride_throw
    request = requests.prepare(context, launcher)
    rollback.keep(settings, "velocity", "bank")
    target = requests.target_of(context, launcher, request)
    remark = ""
    arrival = float(request.clock.time(settings.arrival_frame)) if settings.aim_mode == "FRAME" else None
    if settings.kind == "DISC":
        locks = Locks(settings.lock_speed, settings.lock_elevation, settings.lock_hyzer)
        aimed, line = aim_disc(request.throw, request.world, target, locks, settings.aim_line, arrival)
        assert aimed.disc
        settings.bank = aimed.disc.bank
        if settings.aim_line == "ANY" and line != "STRAIGHT":
            remark = f"The present line is blocked, so the disc goes {line.lower()}; pick another under Line"
    else:
        options = BallOptions(
            high=settings.aim_arc == "HIGH",
            apex=settings.apex_height * request.unit if settings.aim_mode == "APEX" else None,
            time=arrival,
            bounces=settings.aim_bounces,
        )
        aimed = aim_ball(request.throw, request.world, target, options)
    settings.velocity = request.axes.inverted() @ Vector(aimed.velocity) / request.unit
    return remark
