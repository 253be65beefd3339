"""Bakes a file again, saves it and reports, for `blender --command arcstride` and the `arcstride` command."""

import json
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, TextIO

import bpy

from ..addon import Refusal, scene, workspace
from .base import sentence

if TYPE_CHECKING:
    from ..command_options import Options

_command_handles: list[Any] = []


@dataclass
class _Report:
    """The field names are the keys of the JSON report."""

    file: str
    saved: str | None = None
    errors: list[str] = field(default_factory=list)
    results: list[dict[str, object]] = field(default_factory=list)

    def as_json(self, seconds: float) -> str:
        return json.dumps({"ok": not self.errors, **asdict(self), "seconds": round(seconds, 3)}, indent=2)


def execute(arguments: list[str]) -> int:
    """Run `--command arcstride` on the open file, and return the exit status."""
    from .. import command_options

    try:
        options = command_options.parse(arguments, standalone=False)
    except SystemExit as parser_exit:
        return int(parser_exit.code or 0)
    return run(options, sys.stdout)


def run(options: "Options", report_stream: TextIO) -> int:
    """Do what the options ask, print the report to the stream and errors to stderr, and return the exit status."""
    start_time = perf_counter()
    report = _Report(str(options.file.absolute()) if options.file else bpy.data.filepath)
    report_file = None
    try:
        if options.report:
            _truncate_report(options.report, options.file)
            report_file = options.report
        if options.file:
            _open(options.file, options.enable_autoexec)
        _bake_and_save(options, report)
    except Refusal as refusal:
        report.errors.append(sentence(refusal))

    text = report.as_json(perf_counter() - start_time)
    print(text, file=report_stream, flush=True)
    if report_file:
        report_file.write_text(text + "\n", encoding="utf-8")
    for error in report.errors:
        print(f"arcstride: {error}", file=sys.stderr)
    return 1 if report.errors else 0


def _truncate_report(path: Path, input_file: Path | None) -> None:
    """Empty the report file first. That proves it writable, and an earlier run's report cannot pass for this one's."""
    is_input = input_file is not None and path.resolve() == input_file.resolve()
    if is_input or path.suffix.lower().startswith(".blend"):
        raise Refusal(f"the report would overwrite '{path}'; give it a name such as report.json")
    try:
        path.write_text("")
    except OSError as error:
        raise Refusal(f"the report '{path}' cannot be written ({error.strerror})") from error


def _open(path: Path, run_scripts: bool) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        raise Refusal(f"the file '{path}' cannot be read ({error.strerror})") from error
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=run_scripts)
    except RuntimeError as error:
        # Blender also raises for an error in a file that it did open, which does not stop `blender FILE` either.
        if not bpy.data.filepath:
            raise Refusal(f"'{path}' is not a .blend file that Blender {bpy.app.version_string} can open") from error


def _bake_and_save(options: "Options", report: _Report) -> None:
    workspace.require_scipy()
    from ..addon import rebake

    save_path = None if options.dry_run or options.list_only else _save_path(options.output)
    kind = options.only and options.only.removesuffix("s")
    results = rebake.find_subjects(_scenes(options.scene), options.names, kind)
    if not options.list_only:
        if not results:
            raise Refusal(f"there are no {options.only or 'throws or walks'} to bake")
        _require_libraries()
        # A command starts without a window, and Blender then takes every object to be in Object Mode.
        with bpy.context.temp_override(window=scene.window_of(bpy.context)):
            rebake.rebake(bpy.context, results, options.afresh, options.aim)

    report.results = [asdict(result) for result in results.values()]
    report.errors = [f"{result.name}: {result.error}" for result in results.values() if result.error]
    if save_path and not report.errors:
        try:
            bpy.ops.wm.save_as_mainfile(filepath=str(save_path), copy=True)
        except RuntimeError as error:
            raise Refusal(f"'{save_path}' cannot be saved") from error
        report.saved = str(save_path)


def _scenes(name: str | None) -> list[bpy.types.Scene]:
    """Return the local scene of that name, or without a name all local scenes, the active one first."""
    scenes = [each for each in bpy.data.scenes if not each.library and name in (None, each.name)]
    if not scenes:
        raise Refusal(f"there is no scene named '{name}'")
    return sorted(scenes, key=lambda each: each != bpy.context.scene)


def _require_libraries() -> None:
    for block in scene.all_data():
        if block.is_missing and block.library:
            raise Refusal(f"'{block.name}' is missing from the library '{block.library.filepath}'")


def _save_path(output: Path | None) -> Path:
    """Return where to save. A path that would fail or lose data is refused now, before any time is spent baking."""
    if not bpy.data.filepath:
        raise Refusal("no .blend is open; name one before --command")
    opened = Path(bpy.data.filepath)
    path = (output or opened).absolute()
    is_from_newer_blender = tuple(bpy.data.version) > tuple(bpy.app.version_file)
    if is_from_newer_blender and path.resolve() == opened.resolve():
        raise Refusal("the file is from a newer Blender, and saving over it could lose data; give another --output")
    if output and (path.is_dir() or path.suffix.lower() != ".blend"):
        raise Refusal(f"the output '{output}' is not the name of a .blend file")
    if not path.parent.is_dir():
        raise Refusal(f"there is no folder '{path.parent}' to save in")
    return path


def register() -> None:
    _command_handles.append(bpy.utils.register_cli_command("arcstride", execute))


def unregister() -> None:
    bpy.utils.unregister_cli_command(_command_handles.pop())
