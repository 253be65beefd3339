"""Walks seeded mutants of the zoo's people on random paths, and judges each on its skinned mesh.

    uv run tools/walk_mutants.py [--count N] [--seed N] [--library NAME] [--bodies-only] [--sheet]

It needs the characters, the clips and the scorers in ../shared. `tests/mutants.py` makes the mutants.
`--sheet` renders a pose of each into build/zoo.
"""

import argparse
import importlib
import sys
from typing import Any

import checkout
import numpy as np

sys.path += [str(checkout.ROOT / "tests"), str(checkout.SHARED / "yardstick")]
_STILLS_A_ROW = 10
_VIEW = 0.9  # rad round from the side


def _still(mutant: Any, label: str) -> Any:
    """Return the mutant's pose halfway through its walk."""
    bpy, contact_sheets, skin = map(importlib.import_module, ("bpy", "contact_sheets", "skin"))
    frame, size = (
        round(np.mean(mutant.rig.animation_data.action.frame_range[:])),
        skin.size_of(mutant.rig, mutant.limbs),
    )
    bpy.context.scene.frame_set(frame)
    left, right = skin.heads(mutant.rig, mutant.limbs.leg_roots)
    heading = np.arctan2(right[0] - left[0], left[1] - right[1]) + _VIEW
    return contact_sheets.still(skin.meshes(mutant.rig), frame, (left + right) / 2, heading, size, label)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000, help="the first seed")
    parser.add_argument("--library", default="walk_and_idle", help="one of the zoo's")
    parser.add_argument("--bodies-only", action="store_true", help="only check which bones are found")
    parser.add_argument("--sheet", action="store_true")
    options = parser.parse_args()
    if not checkout.SHARED.is_dir():
        parser.error(f"it needs the reference data in {checkout.SHARED}")
    checkout.enable_addon()
    contact_sheets, mutants, trials, zoo = map(importlib.import_module, ("contact_sheets", "mutants", "trials", "zoo"))
    if options.library not in zoo.LIBRARIES:
        parser.error(f"there is no library named {options.library}")

    understood, within_limits, stills = 0, 0, []
    for seed in range(options.seed, options.seed + options.count):
        mutant, wrong, misses = mutants.mutant(seed), ["all"], []
        try:
            wrong = mutant.misread_roles()
            if not options.bodies_only:
                zoo.give_clips(mutant.rig, zoo.LIBRARIES[options.library])
                case = trials.Case(seed, waits=False)
                misses = case.shortfalls(case.walked(mutant.rig, mutant))
                if options.sheet:
                    stills.append(_still(mutant, str(seed)))
        except RuntimeError as refusal:
            misses = [str(refusal).strip().splitlines()[-1]]
        except ValueError as error:  # the scorer finds no sole under a foot
            misses = [f"it could not be scored: {error}"]
        understood += not wrong
        within_limits += not misses
        if wrong or misses:
            print(f"  seed {seed}, {mutant}: misread {wrong}, over a limit {misses}", flush=True)
    print(f"{understood} of {options.count} mutants have every known bone found")
    if not options.bodies_only:
        print(f"{within_limits} of {options.count} mutants walk within the limits")
    if stills:
        folder = checkout.ROOT / "build" / "zoo"
        folder.mkdir(parents=True, exist_ok=True)
        rows = [stills[first : first + _STILLS_A_ROW] for first in range(0, len(stills), _STILLS_A_ROW)]
        contact_sheets.save(rows, folder / "mutants.png")
    return int(within_limits < options.count)


if __name__ == "__main__":
    sys.exit(main())
