"""`blender --background shot.blend --command arcstride`, for farms and pipelines."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Any

import bpy

from ..addon import Refusal
from .base import sentence

_handles: list[Any] = []


def _parser() -> Any:
    import argparse

    parser = argparse.ArgumentParser(
        prog="blender --background FILE.blend --command arcstride",
        description="Bake the scene's walks and throws again, save the file, and print a JSON report.",
        epilog="If anything fails, nothing is saved and the exit status is 1. A misused option gives 2.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="launchers, projectiles or characters; all by default")
    parser.add_argument("--only", choices=("throws", "walks"), help="leave the other kind alone")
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
    began = perf_counter()
    report = {"file": bpy.data.filepath, "scene": bpy.context.scene.name, "saved": None, "errors": [], "results": []}
    try:
        _run(options, report)
    except Refusal as refusal:
        report["errors"].append(sentence(refusal))
    text = json.dumps({"ok": not report["errors"], **report, "seconds": round(perf_counter() - began, 3)}, indent=2)
    print(text, flush=True)
    try:
        if options.report:
            options.report.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        report["errors"].append(f"The report '{options.report}' cannot be written ({error.strerror})")
    for error in report["errors"]:
        print(f"arcstride: {error}", file=sys.stderr)
    return int(bool(report["errors"]))


def _run(options: Any, report: dict[str, Any]) -> None:
    from ..addon import rebake

    target = None if options.dry_run or options.list else _target(options.output)
    if options.report and not options.report.parent.is_dir():
        raise Refusal(f"there is no folder '{options.report.parent}' for the report")
    items = rebake.chosen(bpy.context.scene, options.names)
    items = [item for item in items if options.only in (None, rebake.described(item).kind + "s")]
    if not items and not options.list:
        raise Refusal(f"the scene '{bpy.context.scene.name}' has no {options.only or 'throws or walks'} to bake")
    results = (
        map(rebake.described, items) if options.list else rebake.rebake(bpy.context, items, options.afresh, options.aim)
    )
    for result in results:
        report["results"].append(asdict(result))
        report["errors"] += [f"{result.name}: {result.error}"] * bool(result.error)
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
    if not output and tuple(bpy.data.version) > tuple(bpy.app.version_file):
        raise Refusal("the file is from a newer Blender, and saving over it could lose data; give an --output")
    target = (output or Path(bpy.data.filepath)).absolute()
    if not target.parent.is_dir():
        raise Refusal(f"there is no folder '{target.parent}' to save in")
    return target


def register() -> None:
    _handles.append(bpy.utils.register_cli_command("arcstride", execute))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())
