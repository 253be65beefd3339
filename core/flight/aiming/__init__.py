"""Finds the release that takes a projectile to a target.

`solver` minimizes `residuals` over `parameters`. `direct`, `bounces` and `disc` choose those, and the seeds.
The entry points are `ball.aim_ball` and `disc.aim_disc`.
"""

from .target import Target

__all__ = ["Target"]
