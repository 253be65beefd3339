"""A collision world of infinite planes, for testing flights without Blender."""

from math import hypot

from core.flight.collision_world import EmptyWorld, Surface, SurfaceHit
from core.math.triples import ZERO, dot, scaled


class Planes(EmptyWorld):
    """Each plane is name=(normal, a point on it). Like a mesh, it collides on both sides."""

    def __init__(self, **planes):
        self.planes = []
        for name, (normal, point) in planes.items():
            unit = scaled(normal, 1 / hypot(*normal))
            self.planes.append((Surface(name), unit, dot(unit, point)))

    def nearest(self, point, time, limit):
        nearest = None
        for surface, normal, offset in self.planes:
            height = dot(normal, point) - offset
            if abs(height) < limit:
                limit = abs(height)
                nearest = SurfaceHit(limit, normal if height >= 0 else scaled(normal, -1.0), True, surface, ZERO)
        return nearest


GROUND = ((0.0, 0.0, 1.0), ZERO)
FLOOR = Planes(Floor=GROUND)
