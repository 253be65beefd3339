"""The arguments of both `blender --command arcstride` and the `arcstride` command. Parsing them needs no Blender."""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    names: list[str]
    only: str | None
    scene: str | None
    aim: bool
    afresh: bool
    report: Path | None
    output: Path | None
    dry_run: bool
    list_only: bool
    # Only the standalone command has these. Blender takes them itself, before `--command`.
    file: Path | None = None
    enable_autoexec: bool = False


def parse(arguments: Sequence[str], standalone: bool) -> Options:
    """Return the options, or raise `SystemExit` after printing the help (status 0) or a usage error (status 2)."""
    parser = ArgumentParser(
        prog="arcstride" if standalone else "blender --background FILE.blend --command arcstride",
        description="Bake the file's walks and throws again, save the file, and print a JSON report.",
        epilog="If anything fails, nothing is saved and the exit status is 1. A misused option gives 2.",
    )
    if standalone:
        parser.add_argument("file", type=Path, metavar="FILE.blend", help="the shot to bake")
        parser.add_argument(
            "-y", "--enable-autoexec", action="store_true", help="trust the file: run its scripts and Python drivers"
        )
    parser.add_argument(
        "names", nargs="*", default=[], metavar="NAME", help="launchers, projectiles or characters; all by default"
    )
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
    saving.add_argument("--list", action="store_true", dest="list_only", help="only report what would be baked")

    # After a leading positional argument, `parse_args` refuses names that follow an option: `shot.blend --aim Hero`.
    parse_arguments = parser.parse_intermixed_args if standalone else parser.parse_args
    return Options(**vars(parse_arguments(arguments)))
