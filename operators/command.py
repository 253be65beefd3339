"""`blender --background shot.blend --command arcstride`, for farms and pipelines."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Any

import bpy

from ..addon import Refusal, scene, workspace
from .base import sentence

_handles: list[Any] = []


def _parser() -> Any:
    import argparse

    parser = argparse.ArgumentParser(
        prog="blender --background FILE.blend --command arcstride",
        description="Bake the file's walks and throws again, save the file, and print a JSON report.",
        epilog="If anything fails, nothing is saved and the exit status is 1. A misused option gives 2.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="launchers, projectiles or characters; all by default")
    parser.add_argument("--only", choices=("throws", "walks"), help="leave the other kind alone")
    parser.add_argument("--scene", metavar="NAME", help="leave the other scenes alone")
    parser.add_argument("--aim", action="store_true", help="first aim each throw that has a target")
    parser.add_argument(
        "--afresh", action="store_true", help="search each walk anew instead of keeping its stored take"
    )
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write the report to this file")
    saving = parser.add_mutually_exclusive_group()
    saving.add_argument("--output", type=Path, metavar="FILE", help="save to this .blend instead of the one opened")
    saving.add_argument("--dry-run", action="store_true", help="bake and report, but save nothing")
    saving.add_argument("--list", action="store_true", help="only report what would be baked")
    return parser


def execute(arguments: list[str]) -> int:
    try:
        options = _parser().parse_args(arguments)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    began, report_file = perf_counter(), None
    report = {"file": bpy.data.filepath, "saved": None, "errors": [], "results": []}
    try:
        report_file = options.report and _emptied(options.report)
        _run(options, report)
    except Refusal as refusal:
        report["errors"].append(sentence(refusal))
    text = json.dumps({"ok": not report["errors"], **report, "seconds": round(perf_counter() - began, 3)}, indent=2)
    print(text, flush=True)
    if report_file:
        report_file.write_text(text + "\n", encoding="utf-8")
    for error in report["errors"]:
        print(f"arcstride: {error}", file=sys.stderr)
    return int(bool(report["errors"]))


def _emptied(report: Path) -> Path:
    """That proves that it can be written, and leaves no earlier run's report to be mistaken for this one's."""
    if report.suffix.lower().startswith(".blend"):
        raise Refusal(f"the report would overwrite '{report}'; give it a name such as report.json")
    try:
        report.write_text("")
    except OSError as error:
        raise Refusal(f"the report '{report}' cannot be written ({error.strerror})") from error
    return report


def _run(options: Any, report: dict[str, Any]) -> None:
    workspace.require_scipy()
    from ..addon import rebake

    target = None if options.dry_run or options.list else _target(options.output)
    scenes = sorted((each for each in bpy.data.scenes if not each.library), key=lambda each: each != bpy.context.scene)
    if not (scenes := [each for each in scenes if options.scene in (None, each.name)]):
        raise Refusal(f"there is no scene named '{options.scene}'")
    results = rebake.chosen(scenes, options.names, options.only and options.only.removesuffix("s"))
    if not options.list:
        if not results:
            raise Refusal(f"there are no {options.only or 'throws or walks'} to bake")
        if missing := next((block for block in scene.all_data() if block.is_missing and block.library), None):
            raise Refusal(f"'{missing.name}' is missing from the library '{missing.library.filepath}'")
        # A command starts without a window, and Blender then takes every object to be in Object Mode.
        with bpy.context.temp_override(window=scene.window_of(bpy.context)):
            rebake.rebake(bpy.context, results, options.afresh, options.aim)
    report["results"] = [asdict(result) for result in results.values()]
    report["errors"] = [f"{result.name}: {result.error}" for result in results.values() if result.error]
    if target and not report["errors"]:
        try:
            bpy.ops.wm.save_as_mainfile(filepath=str(target), copy=True)
        except RuntimeError as error:
            raise Refusal(f"'{target}' cannot be saved") from error
        report["saved"] = str(target)


def _target(output: Path | None) -> Path:
    """Return where to save, having refused what would fail or lose data before any time is spent."""
    if not bpy.data.filepath:
        raise Refusal("no .blend is open; name one before --command")
    opened = Path(bpy.data.filepath)
    target = (output or opened).absolute()
    if target.resolve() == opened.resolve() and tuple(bpy.data.version) > tuple(bpy.app.version_file):
        raise Refusal("the file is from a newer Blender, and saving over it could lose data; give another --output")
    if output and (target.is_dir() or target.suffix.lower() != ".blend"):
        raise Refusal(f"the output '{output}' is not the name of a .blend file")
    if not target.parent.is_dir():
        raise Refusal(f"there is no folder '{target.parent}' to save in")
    return target


def register() -> None:
    _handles.append(bpy.utils.register_cli_command("arcstride", execute))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())
