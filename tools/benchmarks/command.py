"""The command line, in a Blender executable whose Python has scipy: $BLENDER, or else `blender`."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import bpy
import checkout
import numpy as np

from .buttons import SHOTS, clicks
from .measure import Cost, Row, Rows
from .scenes import Chance, fresh, ours


def save_shot(seed: int, size: str, folder: str) -> None:
    """This runs in the executable, which might not read another version's file."""
    fresh()
    for name, arguments in clicks(np.random.default_rng(seed), size, Path(folder)):
        getattr(ours, name)(**arguments)
    bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/shot.blend")


def command_line(chance: Chance) -> Rows:
    for size in SHOTS:
        with tempfile.TemporaryDirectory() as folder:
            yield from _timed(int(chance.integers(2**31)), size, folder)


def _timed(seed: int, size: str, folder: str) -> Rows:
    profile, module = checkout.installed_profile(Path(folder, "profile"))

    def blender(*arguments: str) -> Cost:
        line = [os.environ.get("BLENDER", "blender"), "--background", "--python-exit-code", "1", *arguments]
        began = time.perf_counter()
        process = subprocess.Popen(line, env=os.environ | profile, cwd=checkout.ROOT, stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert not process.returncode, f"{line} failed"
        return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)

    tools, shot, saved = (
        [str(checkout.ROOT / name) for name in ("tools", "tests")],
        f"{folder}/shot.blend",
        f"{folder}/b.blend",
    )
    making = (
        f"import sys; sys.path += {tools}; import checkout; checkout.enable_addon(); import benchmarks.command as c"
    )
    blender("--python-expr", f"{making}; c.save_shot({seed}, {size!r}, {folder!r})")
    theirs = blender(shot, "--python-expr", f"import bpy; bpy.ops.wm.save_as_mainfile(filepath={saved!r})")
    throws = SHOTS[size][1] + 1
    for work, options in ((f"{throws} throws", ["--only", "throws"]), (f"{throws} throws and 5 walks", [])):
        cost = blender("--addons", module, shot, "--command", "arcstride", "--output", saved, *options)
        yield Row(f"`--command arcstride`, {size} shot: {work}", cost, "Blender opening and saving it", theirs)
