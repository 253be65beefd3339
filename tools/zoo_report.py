"""Tries real characters on real clip libraries, prints the table, and renders contact sheets into build/zoo."""

import importlib
import zlib
from collections.abc import Sequence
from itertools import product
from typing import Any

import checkout
import contact_sheets
import numpy as np
import trials
from contact_sheets import Still

skin, zoo = map(importlib.import_module, ("skin", "zoo"))
SHEETS = checkout.ROOT / "build" / "zoo"
_SHOWN = ("slide_cm_s", "hover_cm", "lunge_cm", "crouch", "jolt_m_s2", "sink_cm")
_OWN = "own"  # the clips in a character's own file
_VIEW = 0.35  # rad round from the side, so that both legs show
_AROUND = np.arange(-3, 4)  # stills either side of a moment


def table(people: Sequence[str], seeds: range, draws: bool) -> None:
    """Each pair walks paths of its own, and runs them if the library has a run. Every other one has a wait."""
    print("| Character | Library | Walks within the limits | Runs | Worst walking " + " | ".join(_SHOWN) + " |")
    print("|---" * (4 + len(_SHOWN)) + "|", flush=True)
    for name in people or zoo.PEOPLE:
        sheets: dict[str, list] = {"starts-and-stops": [], "worst-frames": []} if draws else {}
        own = trials.own_walk_figures(zoo.PEOPLE[name])
        for library in [*zoo.LIBRARIES, *([_OWN] if own else [])]:
            try:
                cells = _pair(name, library, seeds, sheets, own if library == _OWN else None)
            except RuntimeError as refusal:
                cells = [str(refusal).strip().splitlines()[-1]]
            print(f"| {name} | {library} | {' | '.join(cells)} |", flush=True)
        for title, rows in sheets.items():
            _save(rows, f"{name}-{title}")


def _pair(name: str, library: str, seeds: range, sheets: dict[str, list], own: dict | None) -> list[str]:
    who, cells, results = zoo.PEOPLE[name], [], {}
    offset = zlib.crc32(f"{name} {library}".encode()) % 10_000
    seeds = range(seeds.start + offset, seeds.stop + offset)
    rig = trials.cast(who, [who.file] if own else zoo.LIBRARIES[library])
    for running in (False, True):
        cases = [trials.Case(seed, bool((seed + running) % 2), running) for seed in seeds]
        tried = {case: case.walked(rig, who) for case in cases if not running or library in trials.WITH_A_RUN}
        misses = [
            f"seed {case.seed}: {miss}" for case, figures in tried.items() for miss in case.shortfalls(figures, own)
        ]
        passed = sum(not case.shortfalls(figures, own) for case, figures in tried.items())
        cells.append("; ".join([f"{passed} of {len(tried)}", *misses[:2]]) if tried else "")
        results |= tried
    if sheets:
        max(results, key=lambda case: _nearness_to_limits(results[case], case.running)).walked(rig, who)
        for rows, stills in zip(sheets.values(), _stills(rig, who.limbs, library), strict=True):
            rows.append(stills)
    walks = [figures for case, figures in results.items() if not case.running]
    return cells + [f"{max(figures[figure] for figures in walks):g}" for figure in _SHOWN]


def _nearness_to_limits(figures: dict[str, float], running: bool) -> float:
    judged = ((name, limits[running]) for name, limits in skin.LIMITS.items() if name != "spread")
    return max(figures[name] / max(limit, 0.1) for name, limit in judged)


def _stills(rig: Any, limbs: Any, label: str) -> list[list[Still]]:
    """Return a row of the start and the stop, and one around the lowest hips and the hardest jolt."""
    samples, first = skin.sample(rig, limbs), round(rig.animation_data.action.frame_range[0])
    hips, left = samples.leg_roots.mean(axis=1), samples.leg_roots[:, 0] - samples.leg_roots[:, 1]
    jolts = np.linalg.norm(np.diff(samples.feet, 2, axis=0), axis=2).max(axis=1)
    last = len(hips) - 1

    def around(moment: int, spacing: int) -> list[Still]:
        heading = np.arctan2(-left[moment, 0], left[moment, 1]) + _VIEW
        frames = np.clip(moment + spacing * _AROUND, 0, last).tolist()
        return [
            contact_sheets.still(
                skin.meshes(rig), first + at, hips[at] * samples.size, heading, samples.size, f"{label} {first + at}"
            )
            for at in frames
        ]

    ends = around(30, 6) + around(last - 34, 8)
    return [ends, around(int(hips[:, 2].argmin()), 3) + around(int(jolts.argmax()) + 1, 1)]


def stairs(people: Sequence[str], seeds: range, draws: bool) -> None:
    """Each character goes up and down a staircase for each seed, with a library that the seed picks."""
    for index, name in enumerate(people or zoo.PEOPLE):
        who, passed, rows = zoo.PEOPLE[name], 0, []
        for seed in seeds:
            library = list(zoo.LIBRARIES)[(seed + index) % len(zoo.LIBRARIES)]
            rig = trials.cast(who, zoo.LIBRARIES[library])
            for case in (trials.StairCase(seed, 1), trials.StairCase(seed, -1)):
                misses = case.shortfalls(case.walked(rig, who))
                passed += not misses
                if misses:
                    print(f"  {library}, {case.stairs}: {misses}", flush=True)
                if draws and seed == seeds[0]:
                    rows += stair_stills(rig, who.limbs, case.stairs)
        print(f"{name}: {passed} of {2 * len(seeds)} staircases are within the limits, with no misstep", flush=True)
        _save(rows, f"{name}-stairs")


def _save(rows: list, title: str) -> None:
    if rows:
        SHEETS.mkdir(parents=True, exist_ok=True)
        contact_sheets.save(rows, SHEETS / f"{title}.png")


def stair_stills(rig: Any, limbs: Any, steps: Any, spacing: int = 2) -> list[list[Still]]:
    """Return a row of the whole figure halfway along some stairs, and a row of its feet close up."""
    samples, first = skin.sample(rig, limbs), round(rig.animation_data.action.frame_range[0])
    hips, profile = samples.leg_roots.mean(axis=1), steps.profile
    middle = int(np.abs(hips[:, 0] - profile[1:-1, 0].mean()).argmin())
    rows = []
    for zoom, below in ((0.8, 0.5), (1.5, 0.4)):
        frames = (middle + spacing * np.arange(-6, 6)).tolist()
        origins = [np.array([hips[at, 0], 0, hips[at, 2] - skin.ADULT_HIPS - below]) for at in frames]
        rows.append(
            [
                contact_sheets.on_profile(skin.meshes(rig), first + at, samples.size, profile, origin, zoom)
                for at, origin in zip(frames, origins, strict=True)
            ]
        )
    return rows


def controls(people: Sequence[str], seeds: range) -> None:
    """Rigs that are posed through controls walk and run on every library."""
    for name in people or trials.CONTROL_RIGS:
        passed, tried = 0, 0
        for index, library in enumerate(zoo.LIBRARIES):
            who = trials.with_controls(name, seeds.start + index)
            zoo.give_clips(who.rig, zoo.LIBRARIES[library])
            for seed, running in product(seeds, {False, library in trials.WITH_A_RUN}):
                case = trials.Case(seed + index * len(seeds), bool((seed + index) % 2), running)
                misses = case.shortfalls(case.walked(who.rig, who))
                passed, tried = passed + (not misses), tried + 1
                if misses:
                    print(f"  {library}, {case}: {misses}", flush=True)
        print(f"{name}: {passed} of {tried} walks and runs are within the limits", flush=True)


def subsets(people: Sequence[str], seeds: range) -> None:
    for name in people or ("mixamo", "manny"):
        who, passed = zoo.PEOPLE[name], 0
        rig = trials.with_every_set(who)
        for seed in seeds:
            names, case = trials.use_subset(rig, seed), trials.Case(seed, waits=bool(seed % 2))
            try:
                misses = case.shortfalls(case.walked(rig, who))
            except RuntimeError as refusal:
                misses = [str(refusal).strip()]
            passed += not misses
            if misses:
                print(f"  seed {seed}, {names}: {misses}", flush=True)
        print(f"{name}: {passed} of {len(seeds)} subsets of one to five clips are within the limits", flush=True)
