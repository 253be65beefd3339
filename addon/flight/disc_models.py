"""Turns a throw's disc settings into an aerodynamic model, and loads coefficient tables into those settings."""

import json
from dataclasses import replace
from functools import lru_cache
from math import isfinite, pi, sqrt
from pathlib import Path

import numpy as np

from ...core.errors import Refusal
from ...core.flight import disc_curves, disc_presets, disc_table
from ...core.flight.disc_presets import DiscModel
from ..settings.disc import CUSTOM_DISCS, golf_numbers, is_golf_disc
from ..settings.throw import Throw as ThrowSettings

_CACHED_CURVES = 8  # sets of custom coefficients whose curves are kept


def model_of(settings: ThrowSettings) -> DiscModel:
    """Return the model of a stock disc, or of custom coefficients on a stock disc's body."""
    mass = settings.disc_weight / 1000
    if settings.disc not in CUSTOM_DISCS:
        return disc_presets.stock_disc(golf_numbers(settings), mass)
    curves = _custom_curves(settings)
    stock = disc_presets.stock_disc(golf_numbers(settings))
    return replace(
        stock,
        curves=curves,
        mass=mass,
        diameter=sqrt(4 * settings.disc_area / pi) or stock.diameter,
        axial=stock.axial * mass / stock.mass,
        transverse=stock.transverse * mass / stock.mass,
        roll_damping=settings.roll_damping,
        pitch_damping=settings.pitch_damping,
        spin_damping=settings.spin_damping,
        spin_roll=settings.spin_roll,
    )


def _custom_curves(settings: ThrowSettings) -> disc_curves.Curves:
    if settings.disc == "TABLE":
        if not settings.table:
            raise Refusal("the disc has no coefficient table yet; load one from a CSV file")
        return _table_curves(settings.table)
    lift, drag, moment = settings.lift_terms[:], settings.drag_terms[:], settings.moment_terms[:]
    if not all(map(isfinite, (*lift, *drag, settings.least_drag_angle, *moment))) or min(drag) < 0:
        raise Refusal("the disc's coefficients must be finite numbers, and its drag not negative")
    return _linear_curves(lift, drag, settings.least_drag_angle, moment)


@lru_cache(_CACHED_CURVES)
def _table_curves(table: str) -> disc_curves.Curves:
    return disc_curves.Curves.of(disc_curves.interpolate_linear(np.array(json.loads(table))))


@lru_cache(_CACHED_CURVES)
def _linear_curves(lift: tuple, drag: tuple, least_drag_angle: float, moment: tuple) -> disc_curves.Curves:
    return disc_curves.Curves.of(disc_curves.linear(lift, drag, least_drag_angle, moment))


def load_table(settings: ThrowSettings, path: Path) -> str:
    """Store a CSV file's coefficients in the settings and switch the disc to them. Return a summary of the table."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            table, in_radians = disc_table.read_table(file.read(disc_table.MOST_CHARACTERS + 1))
    except OSError as error:
        raise Refusal(f"'{path.name}' cannot be opened ({error.strerror})") from error
    except Refusal as cause:
        raise Refusal(f"'{path.name}' was not loaded: {cause}") from cause
    if settings.disc not in CUSTOM_DISCS:
        # A table has no size or damping, so the disc keeps those of the stock disc that it was.
        stock = disc_presets.stock_disc(golf_numbers(settings))
        settings.disc_body = "GOLF" if is_golf_disc(settings) else "ULTIMATE"
        settings.roll_damping = stock.roll_damping
        settings.pitch_damping = stock.pitch_damping
        settings.spin_damping = stock.spin_damping
    settings.table = json.dumps(table.tolist())
    settings.table_name = path.name
    settings.disc = "TABLE"
    summary = f"{len(table)} rows, from {table[0, 0]:.3g}° to {table[-1, 0]:.3g}°"
    return f"{summary} (it has radians)" if in_radians else summary
