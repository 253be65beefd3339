"""The settings of a throw that belong to discs."""

from math import copysign, hypot, pi, radians
from typing import TYPE_CHECKING, Any

import bpy

from .. import scene
from .fields import changed, choice, derived, number, switch, text, vector

if TYPE_CHECKING:
    from ...core.flight.disc_presets import FlightNumbers  # needs numpy

CUSTOM_DISCS = ("LINEAR", "TABLE")  # the discs whose coefficients the artist gives
# Players' spin, in rad/s for each m/s of speed (Hummel 2003; Giljarhus and others 2022).
_ULTIMATE_SPIN = 3.6
_GOLF_SPIN = 5.2
_HYZER_BY_STYLE = {"HAMMER": radians(-125), "ROLLER": radians(-55)}
_MAX_UPRIGHT_BANK = radians(50)  # a steeper disc is levelled when a style without its own hyzer is chosen


def is_golf_disc(throw: Any) -> bool:
    if throw.disc in CUSTOM_DISCS:
        return throw.disc_body == "GOLF"
    return throw.disc != "ULTIMATE"


def golf_numbers(throw: Any) -> "FlightNumbers | None":
    """Return a golf disc's flight numbers, or None for an Ultimate body. A custom golf disc has a driver's body."""
    from ...core.flight.disc_presets import GOLF_DISCS, FlightNumbers  # needs numpy

    if not is_golf_disc(throw):
        return None
    if throw.disc == "NUMBERS":
        return FlightNumbers(throw.disc_speed, throw.disc_glide, throw.disc_turn, throw.disc_fade)
    return GOLF_DISCS.get(throw.disc, GOLF_DISCS["DRIVER"])


def spin_per_speed(throw: Any) -> float:
    """Return the signed spin, in rad/s, for each m/s of speed."""
    return _grip_spin_sign(throw) * (_GOLF_SPIN if is_golf_disc(throw) else _ULTIMATE_SPIN)


def _grip_spin_sign(throw: Any) -> float:
    """A right-hand backhand spins clockwise seen from above, which is negative."""
    return -1.0 if (throw.hand == "RIGHT") == (throw.style in ("BACKHAND", "ROLLER")) else 1.0


def _get_spin(throw: Any) -> float:
    if not throw.spin_follows_speed:
        return throw.set_spin
    return spin_per_speed(throw) * hypot(*throw.velocity) * scene.metres_per_unit(bpy.context.scene)


def _set_spin(throw: Any, spin: float) -> None:
    throw.set_spin = spin
    throw.spin_follows_speed = False


def _hyzer_sign(throw: Any) -> float:
    """Hyzer is bank toward the side that the disc fades to, which depends on the direction of its spin."""
    return -copysign(1, _get_spin(throw) or _grip_spin_sign(throw))


def _get_hyzer(throw: Any) -> float:
    return _hyzer_sign(throw) * throw.bank + 0.0  # adding zero turns -0.0 into 0.0


def _set_hyzer(throw: Any, hyzer: float) -> None:
    throw.bank = _hyzer_sign(throw) * hyzer


def _on_grip_changed(throw: Any, _: object) -> None:
    """Mirror the throw if the new hand or style spins the other way, so that it keeps its hyzer."""
    sign = _grip_spin_sign(throw)
    if throw.grip_sign != sign:
        throw.grip_sign = sign
        throw.bank = -throw.bank
    throw.set_spin = copysign(throw.set_spin, sign)


def _on_style_changed(throw: Any, context: object) -> None:
    _on_grip_changed(throw, context)
    if throw.style in _HYZER_BY_STYLE or abs(throw.bank) > _MAX_UPRIGHT_BANK:
        throw.hyzer = _HYZER_BY_STYLE.get(throw.style, 0.0)


def _on_disc_changed(throw: Any, _: object) -> None:
    from ..flight import projectile_meshes  # needs numpy

    if mesh := throw.projectile and throw.projectile.data:
        projectile_meshes.reshape_disc(mesh, golf_numbers(throw), scene.metres_per_unit(bpy.context.scene))
    changed(throw)


class DiscSettings:
    disc: choice(
        "Disc",
        "Which disc flies",
        [
            ("ULTIMATE", "Ultimate", "A 175 g Ultimate disc"),
            ("PUTTER", "Putter", "Golf disc, 2 / 3 / 0 / 1"),
            ("MIDRANGE", "Midrange", "Golf disc, 5 / 4 / -1 / 1"),
            ("FAIRWAY", "Fairway Driver", "Golf disc, 7 / 5 / 0 / 2"),
            ("DRIVER", "Distance Driver", "Golf disc, 11 / 5 / -1 / 3"),
            ("NUMBERS", "Flight Numbers", "Any golf disc, from the four numbers printed on it"),
            ("LINEAR", "Linear Coefficients", "Lift, drag and moment typed in"),
            ("TABLE", "Coefficient Table", "Lift, drag and moment loaded from a CSV file"),
        ],
        update=_on_disc_changed,
    )
    disc_speed: number(
        "Speed",
        "How little drag the disc has, and how hard it wants to be thrown",
        9,
        1,
        15,
        step=50,
        precision=1,
        update=_on_disc_changed,
    )
    disc_glide: number("Glide", "How well it stays up", 5, 1, 7, step=50, precision=1)
    disc_turn: number(
        "Turn", "Below zero, it banks to the right early in a right-hand backhand", -1, -6, 2, step=50, precision=1
    )
    disc_fade: number(
        "Fade", "How hard it hooks to the left as a right-hand backhand slows", 2, 0, 6, step=50, precision=1
    )
    disc_weight: number("Weight", "In grams", 175, 20, 500, step=100, precision=0)

    hand: choice("Hand", "The throwing hand", [("RIGHT", "Right", ""), ("LEFT", "Left", "")], update=_on_grip_changed)
    style: choice(
        "Style",
        "The grip, which sets the way that the disc spins",
        [
            ("BACKHAND", "Backhand", "Across the body"),
            ("FOREHAND", "Forehand", "From the side, spinning the other way"),
            ("HAMMER", "Hammer", "Overhead, to fly upside down"),
            ("ROLLER", "Roller", "A backhand laid over so far that it lands on its rim"),
        ],
        update=_on_style_changed,
    )
    grip_sign: number("Grip Sign", "The way that the last chosen grip spins", -1, -1, 1, options={"HIDDEN"})
    nose: number("Nose", "How far the front edge points above the flight", 0, -pi, pi, subtype="ANGLE")
    bank: number("Bank", "Tilt to the left of the flight", 0, -2 * pi, 2 * pi, subtype="ANGLE")
    hyzer: derived(
        "Hyzer",
        "Tilt toward the side that the disc fades to; negative is anhyzer",
        _get_hyzer,
        _set_hyzer,
        subtype="ANGLE",
    )
    spin_follows_speed: switch("Spin Follows Speed", "Spin as much as players do at this speed", True)
    set_spin: number("Set Spin", "The spin when it does not follow the speed", -50, -2000, 2000, options={"HIDDEN"})
    disc_spin: derived(
        "Spin", "Radians a second; a right-hand backhand is negative", _get_spin, _set_spin, step=100, precision=1
    )
    wobble: number("Wobble", "Flutter at the release, which dies away", 0, 0, radians(20), subtype="ANGLE")
    visual_spin: number(
        "Visual Spin",
        "Bake only this share of the spin, against strobing; the flight is the same",
        1,
        0,
        1,
        subtype="FACTOR",
    )

    disc_body: choice(
        "Body",
        "Size and inertia",
        [("ULTIMATE", "Ultimate", "27 cm across"), ("GOLF", "Golf", "21 cm across")],
        update=_on_disc_changed,
    )
    lift_terms: vector("Lift", "CL at zero angle of attack, and its slope per radian", (0.33, 1.9), 20, precision=3)
    drag_terms: vector("Drag", "The least CD, and its growth per radian squared", (0.18, 0.69), 20, precision=3)
    least_drag_angle: number(
        "Least Drag At", "The angle of attack with the least drag", radians(-10), -1, 1, subtype="ANGLE"
    )
    moment_terms: vector(
        "Moment", "CM at zero angle of attack, and its slope per radian", (-0.082, 0.43), 20, precision=3
    )
    roll_damping: number("Roll Damping", "Clp", -1.3, -20, 0, precision=3)
    pitch_damping: number("Pitch Damping", "Cmq", -1.4, -20, 0, precision=3)
    spin_damping: number("Spin Damping", "Cnr", -0.0034, -1, 0, precision=4)
    spin_roll: number("Roll from Spin", "Clr; sources disagree on its sign", 0, -1, 1, precision=4)
    disc_area: number("Area", "In square metres; zero takes it from the diameter", 0, 0, 10, precision=4)
    hold_attitude: switch("Hold Attitude", "Keep the tilt of the release through the air, as Morrison's model does")
    table: text("Table", "Rows of angle, CL, CD and CM, as JSON", options={"HIDDEN"})
    table_name: text("Table File", "The file that the table came from")

    lock_speed: switch("Speed", "Aim without changing the speed")
    lock_elevation: switch("Elevation", "Aim without changing the launch angle")
    lock_hyzer: switch("Hyzer", "Aim without changing the hyzer")
    aim_line: choice(
        "Line",
        "Which way to go",
        [
            ("ANY", "First Clear", "The present line if it is clear, or else the first way round"),
            ("STRAIGHT", "Present", "As like the present throw as it can be"),
            ("LEFT", "Left", "Out to the left and back"),
            ("RIGHT", "Right", "Out to the right and back"),
            ("OVER", "Over", "High over the top"),
        ],
    )
