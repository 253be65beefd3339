"""Times every operator and the command line, beside baselines in the same run, with peak memory.

    uv run --group bench tools/benchmark.py [--seed N] [NAME ...]

It needs Linux, for the memory. Rows that need the captures in ../shared, or an executable ($BLENDER, or else
`blender`), are left out without them. Without a seed, each run has new inputs.
"""

import argparse
import importlib
import os
import random
import shutil
import subprocess
import sys

import checkout
from benchmarks.measure import HEADER

sys.path.append(str(checkout.ROOT / "tests"))
MODULES = {
    "flights": ("throws", "instances", "discs"),
    "walks": ("clips", "matches", "crowds"),
    "idling": ("enabling",),
    "growth": ("long_path", "many_clips", "many_triangles", "many_throws", "among_movers", "one_prop", "distant_sea"),
    "buttons": ("operators",),
    "command": ("command_line",),
}
BENCHMARKS = {name: module for module, names in MODULES.items() for name in names}
_WITHOUT_CAPTURES = {*MODULES["flights"], "enabling", *MODULES["growth"][2:]}


def lacking(name: str) -> str | None:
    if name not in _WITHOUT_CAPTURES and not checkout.SHARED.is_dir():
        return "the captures in ../shared"
    return (
        "a Blender executable" if name == "command_line" and not shutil.which(os.getenv("BLENDER", "blender")) else None
    )


def run_here(name: str, seed: int) -> None:
    import numpy as np

    if name != "enabling":
        checkout.enable_addon()
    benchmark = getattr(importlib.import_module(f"benchmarks.{BENCHMARKS[name]}"), name)
    for row in benchmark(np.random.default_rng(seed)):
        print(f"\n{row}", flush=True)
    checkout.remove_profile()
    os._exit(0)  # freeing a large scene takes longer than timing it


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000))
    parser.add_argument("--here", action="store_true", help="run one in this process, as for a profiler")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark named {unknown.pop()}")
    if options.here:
        run_here(options.names[0], options.seed)
    print(f"Seed {options.seed}\n\n{HEADER}")
    for name in options.names or BENCHMARKS:
        if missing := lacking(name):
            print(f"| `{name}` is left out, for want of {missing} |")
            continue
        # A process each, so that one's freed memory does not hide the next one's peak.
        line = [sys.executable, __file__, "--here", f"--seed={options.seed}", name]
        printed = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout
        print(*(row for row in printed.splitlines() if row.startswith("| ")), sep="\n", flush=True)


if __name__ == "__main__":
    main()
