"""The `arcstride` command and `python -m arcstride`: Blender's `--command arcstride`, run on the `bpy` wheel."""

import os
import shutil
import sys
import traceback
from pathlib import Path
from typing import NoReturn, TextIO

from . import command_options, register


def main() -> NoReturn:
    """Run the command and end the process with its exit status."""
    options = command_options.parse(sys.argv[1:], standalone=True)
    report_stream = _reserve_stdout()
    try:
        register()
    except ImportError as error:
        sys.exit(f"arcstride: {error}")

    from .operators import command

    try:
        status = command.run(options, report_stream)
    except Exception:
        traceback.print_exc()
        status = 1
    _exit_without_teardown(status)


def _reserve_stdout() -> TextIO:
    """Return a private stream to the standard output, and send whatever else is printed to the standard error.

    Blender prints from C, so the file descriptor must be redirected, and not only `sys.stdout`.
    """
    reserved = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return reserved


def _exit_without_teardown(status: int) -> NoReturn:
    """End the process at once.

    Blender 4 hangs or crashes in Python's teardown while anything refers to `bpy`, as a file's scripts and drivers can.
    """
    import bpy

    session_folder = Path(bpy.app.tempdir)
    if session_folder.name.startswith("blender_"):  # otherwise Blender has fallen back to the system's own folder
        shutil.rmtree(session_folder, ignore_errors=True)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
