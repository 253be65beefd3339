"""The sequential-impulse solver for a rigid shape. Inertia tensors are per unit of mass, in the world's axes."""

from math import hypot

import numpy as np

from ...math.triples import Vector, cross, dot, rejection, scaled
from ...math.vectors import Array
from .probes import ContactPoint

_MAX_ITERATIONS = 12
_CONVERGED_CHANGE = 1e-4  # m/s; the sum of the changes of impulse in one iteration
_MAX_TANGENT_SEED_COSINE = 0.7  # tangents are built from the x axis, or from y if the normal is nearer to x than this


def normal_lever(contact: ContactPoint, symmetry_axis: Vector) -> Vector:
    """Return the torque of a unit normal impulse. Spin about an axis of symmetry closes no gap, so it is left out."""
    return rejection(cross(contact.arm, contact.hit.normal), symmetry_axis)


class Constraint:
    """One contact in the solver. Its lists have a row for the normal, and then one for each of two tangents."""

    def __init__(
        self,
        contact: ContactPoint,
        symmetry_axis: Vector,
        inverse_inertia: Array,
        separation_speed: float,
        friction: float,
        rolling: float,
    ) -> None:
        normal = contact.hit.normal
        tangent = cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < _MAX_TANGENT_SEED_COSINE else (0.0, 1.0, 0.0))
        tangent = scaled(tangent, 1 / hypot(*tangent))
        bitangent = cross(normal, tangent)
        directions = (normal, tangent, bitangent)
        levers = (normal_lever(contact, symmetry_axis), cross(contact.arm, tangent), cross(contact.arm, bitangent))
        spin_changes = (np.array(levers) @ inverse_inertia).tolist()

        # A Jacobian row takes (velocity, spin) to the contact's speed; a response is their change per unit impulse.
        self.jacobians = [(*direction, *lever) for direction, lever in zip(directions, levers, strict=True)]
        self.responses = [(*direction, *change) for direction, change in zip(directions, spin_changes, strict=True)]
        self.target_speeds = [dot(contact.hit.velocity, direction) for direction in directions]
        self.target_speeds[0] += separation_speed
        self.impulses = [0.0, 0.0, 0.0]

        inverse_masses = [1 + dot(lever, change) for lever, change in zip(levers, spin_changes, strict=True)]
        self.normal_mass = 1 / inverse_masses[0]
        self.tangent_mass = 1 / max(inverse_masses[1:])  # one for both tangents keeps friction opposed to the slip
        self.friction = friction
        self.rolling = rolling  # m; the resisting torque over the normal force

    def solve(self, motion: list[float]) -> float:
        """Update `motion`, which is velocity then spin, for this contact. Return how much the impulses changed."""
        impulses = self.impulses
        normal = max(impulses[0] - self._speed_error(0, motion) * self.normal_mass, 0.0)
        change = self._set_impulse(0, normal, motion)
        if not any(impulses):
            return change
        first = impulses[1] - self._speed_error(1, motion) * self.tangent_mass
        second = impulses[2] - self._speed_error(2, motion) * self.tangent_mass
        size = hypot(first, second)
        limit = self.friction * normal
        if size > limit:
            first, second = first * limit / size, second * limit / size
        return change + self._set_impulse(1, first, motion) + self._set_impulse(2, second, motion)

    def _speed_error(self, row: int, motion: list[float]) -> float:
        a, b, c, d, e, f = self.jacobians[row]
        vx, vy, vz, wx, wy, wz = motion
        return a * vx + b * vy + c * vz + d * wx + e * wy + f * wz - self.target_speeds[row]

    def _set_impulse(self, row: int, impulse: float, motion: list[float]) -> float:
        change = impulse - self.impulses[row]
        if change:
            self.impulses[row] = impulse
            a, b, c, d, e, f = self.responses[row]
            vx, vy, vz, wx, wy, wz = motion
            motion[:3] = vx + a * change, vy + b * change, vz + c * change
            motion[3:] = wx + d * change, wy + e * change, wz + f * change
        return abs(change)


def solve(
    constraints: list[Constraint], velocity: Vector, spin: Vector, inverse_inertia: Array
) -> tuple[Vector, Vector]:
    """Return the velocity and spin after projected Gauss-Seidel iterations, and then rolling resistance."""
    motion = [*velocity, *spin]
    for _ in range(_MAX_ITERATIONS):
        change = 0.0
        for constraint in constraints:
            change += constraint.solve(motion)
        if change < _CONVERGED_CHANGE:
            break
    vx, vy, vz, wx, wy, wz = motion
    spin = (wx, wy, wz)
    rate = hypot(*spin)
    torque = sum(constraint.rolling * constraint.impulses[0] for constraint in constraints)
    if rate and torque:
        inverse_moment = float(np.array(spin) @ inverse_inertia @ spin) / rate**2
        spin = scaled(spin, max(1 - torque * inverse_moment / rate, 0))
    return (vx, vy, vz), spin
