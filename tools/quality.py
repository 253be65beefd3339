"""Prints the figures on quality that the manual quotes.

    uv run tools/quality.py [walks] [zoo] [stairs] [controls] [subsets] [rooms] [mixes]
                            [--people NAME ...] [--paths N] [--subsets N] [--seed N] [--sheets]

All but `rooms` and `mixes` need the captures and the scorers in ../shared.
With --sheets, `zoo` and `stairs` also render contact sheets into build/zoo.
"""

import argparse
import importlib
import sys
import traceback

import checkout
import numpy as np
from checkout import SHARED

sys.path += [str(checkout.ROOT / "tests"), str(SHARED / "yardstick")]
_FIGURES = ("path_mean_cm", "path_max_cm", "slide_cm_s", "skate_cm_s", "jolt_m_s2")
_RANDOM_PATHS = range(100, 124)


def walks(names: tuple[str, ...] = ("accad", "o3de")) -> None:
    import walking

    gait, paths, score = map(importlib.import_module, ("gait", "paths", "score"))
    fixed = paths.SMOOTH | paths.CORNERS
    for name in names:
        checkout.empty_file()
        rig, figures, misses = walking.captured(SHARED / "mocap" / name), [], []
        before_warp = []
        unwarped: dict[str, list] = {"REACTIVE": [], "PLANNED": []}
        for label, (points, speed) in (fixed | {seed: walking.wander(seed) for seed in _RANDOM_PATHS}).items():
            for method in unwarped if label in fixed else ():
                walking.match(rig, points, speed=speed, method=method, warp=False)
                seen = walking.review(rig)
                unwarped[method].append(
                    (100 * seen.path_error, len(seen.walk.plan.transitions) / seen.walk.trajectory.duration)
                )
            walking.match(rig, points, speed=speed, method="PLANNED", warp=True)
            if label in fixed:
                seen = walking.review(rig)
                before_warp.append(
                    (100 * seen.unwarped_error, len(seen.walk.plan.transitions) / seen.walk.trajectory.duration)
                )
            measured = score.measure(rig, score.BONES[name], points, speed)
            figures.append([measured[figure] for figure in _FIGURES])
            misses += [
                (label, miss) for miss in gait.shortfalls(measured, running=speed > 2, corners=label in paths.CORNERS)
            ]
        print(f"{name}: {len(figures)} paths, over a limit: {misses}")
        for figure, mean, worst in zip(_FIGURES, np.mean(figures, axis=0), np.max(figures, axis=0), strict=True):
            print(f"  {figure}: mean {mean:.2f}, worst {worst:.2f}")
        print(
            "  by default, before the warp: {:.1f} cm, {:.2f} transitions a second".format(
                *np.mean(before_warp, axis=0)
            )
        )
        for method, rows in unwarped.items():
            print(
                "  {} with the warp off: {:.1f} cm, {:.2f} transitions a second".format(method, *np.mean(rows, axis=0))
            )


def rooms() -> None:
    from rooms import worst_entry

    worst = max(worst_entry(seed, 50) for seed in range(1000, 1200))
    print(f"10,000 shots in closed rooms: the deepest entry into a wall is {worst * 1e3:.2f} mm")


def mixes(seeds: range) -> None:
    check, failed = importlib.import_module("mixes").check, []
    for seed in seeds:
        checkout.empty_file()
        try:
            check(seed)
        except AssertionError:
            traceback.print_exc()
            failed.append(seed)
    print(f"{len(seeds) - len(failed)} of {len(seeds)} mixed scenes hold; the seeds that do not: {failed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="all of them by default")
    parser.add_argument("--people", nargs="+", default=(), metavar="NAME", help="the zoo's characters to try")
    parser.add_argument("--paths", type=int, default=1, help="random paths, or stairs, for each pair of the zoo")
    parser.add_argument("--subsets", type=int, default=100, help="random subsets of clips for each character")
    parser.add_argument("--seed", type=int, default=1000, help="the first seed of those")
    parser.add_argument("--sheets", action="store_true", help="render contact sheets")
    options = parser.parse_args()

    def on_the_zoo(report: str, count: int, *more: bool) -> None:
        getattr(importlib.import_module("zoo_report"), report)(
            options.people, range(options.seed, options.seed + count), *more
        )

    checks = {
        "walks": walks,
        "zoo": lambda: on_the_zoo("table", options.paths, options.sheets),
        "stairs": lambda: on_the_zoo("stairs", options.paths, options.sheets),
        "controls": lambda: on_the_zoo("controls", options.paths),
        "subsets": lambda: on_the_zoo("subsets", options.subsets),
        "rooms": rooms,
        "mixes": lambda: mixes(range(options.seed, options.seed + 500)),
    }
    if unknown := set(options.checks) - set(checks):
        parser.error(f"there is no check named {unknown.pop()}")
    checkout.enable_addon()
    for name in options.checks or checks:
        if name in ("rooms", "mixes") or SHARED.is_dir():
            checks[name]()
        else:
            print(f"`{name}` is left out, for want of the captures and the scorers in {SHARED}")


if __name__ == "__main__":
    main()
    checkout.exit_at_once(0)
