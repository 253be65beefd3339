"""The starter clips: procedural walks, runs, starts, stops and turns for the mannequin."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..math.filters import RATE
from ..rig.skeleton import Motion
from .procedural.feet import feet_along
from .procedural.pose import posed_mannequin
from .procedural.root import Keys, root_track

_WALK, _RUN = 1.25, 3.1  # m/s
_MARGIN = 2.0  # s that are generated beyond both ends and trimmed, so that a clip opens and closes in full stride


class _Recipe(NamedTuple):
    speed: Keys  # m/s by time; the last key ends the clip
    yaw_rate: Keys = {}  # rad/s by time. All turns go left, since the database mirrors them.


_RECIPES = {
    "Idle": _Recipe({0: 0, 4: 0}),
    "Start": _Recipe({0: 0, 0.7: 0, 1.7: _WALK, 4: _WALK}),
    "Stop": _Recipe({0: _WALK, 2.3: _WALK, 3.3: 0, 5: 0}),
    "Walk": _Recipe({0: _WALK, 6: _WALK}),
    "Slow Walk": _Recipe({0: 0.75, 5: 0.75}),
    "Brisk Walk": _Recipe({0: 1.6, 4: 1.6}),
    "Walk Wide Arc": _Recipe({0: _WALK, 5: _WALK}, {0: 0.35, 5: 0.35}),
    "Walk Arc": _Recipe({0: _WALK, 5: _WALK}, {0: 0.75, 5: 0.75}),
    "Walk Tight Arc": _Recipe({0: 1.0, 5: 1.0}, {0: 1.3, 5: 1.3}),
    "Walk Corner": _Recipe({0: _WALK, 1.2: _WALK, 2: 0.65, 2.8: _WALK, 4: _WALK}, {1.3: 0, 2: 2.3, 2.7: 0}),
    "Walk Hairpin": _Recipe({0: _WALK, 1.3: _WALK, 2.3: 0.4, 3.3: _WALK, 4.5: _WALK}, {1.4: 0, 2.3: 2.8, 3.2: 0}),
    "Run Start": _Recipe({0: 0, 0.7: 0, 2.2: _RUN, 4: _RUN}),
    "Run Stop": _Recipe({0: _RUN, 1.8: _RUN, 3.3: 0, 5: 0}),
    "Jog": _Recipe({0: 2.5, 3: 2.5}),
    "Run": _Recipe({0: _RUN, 4: _RUN}),
    "Fast Run": _Recipe({0: 4.2, 3: 4.2}),
    "Run Wide Arc": _Recipe({0: _RUN, 3: _RUN}, {0: 0.4, 3: 0.4}),
    "Run Arc": _Recipe({0: _RUN, 3: _RUN}, {0: 0.85, 3: 0.85}),
}
_SUFFIX = " (procedural)"
NAMES = tuple(name + _SUFFIX for name in _RECIPES)


@cache
def starter_clip(name: str) -> Motion:
    """Return the clip with one of the `NAMES`: the root's track first, then the feet, then the body to suit."""
    recipe = _RECIPES[name.removesuffix(_SUFFIX)]
    duration = max(recipe.speed)
    times = np.arange(-_MARGIN, duration + _MARGIN, 1 / RATE)
    root = root_track(recipe.speed, recipe.yaw_rate, times)
    motion = posed_mannequin(root, feet_along(root))
    return motion.pick(np.flatnonzero((times >= 0) & (times <= duration)))
