"""The extension as it is shipped."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import bpy
import build_zips
import check_imports
import checkout
import pytest
from stage import refused


@pytest.mark.skipif(bool(bpy.app.binary_path), reason="builds and installs with the bpy wheel")
def test_the_zip_installs_without_scipy_outside_the_checkout_and_runs_the_three_jobs(tmp_path):
    here = {"Linux": "linux-x64", "Windows": "windows-x64", "Darwin": f"macos-{platform.machine().replace('86_', '')}"}
    (archive,) = build_zips.build([here[platform.system()]], tmp_path)
    names = zipfile.ZipFile(archive).namelist()
    assert not [name for name in names if name.startswith(("tests", "tools", "docs", ".")) or "numpy" in name]

    # A Python that has only what Blender itself brings.
    packages = tmp_path / "packages"
    packages.mkdir()
    for item in Path(sysconfig.get_path("purelib")).iterdir():
        if not item.name.startswith("scipy"):
            (packages / item.name).symlink_to(item, target_is_directory=item.is_dir())
    script = shutil.copy(Path(__file__).with_name("installed.py"), tmp_path)
    environment = os.environ | {"PYTHONPATH": str(packages), "BLENDER_USER_RESOURCES": str(tmp_path / "profile")}
    done = subprocess.run(
        [sys.executable, "-S", script, archive],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    ball_height, disc_x, hips_x, scipy = done.stdout.split("RESULT ")[1].splitlines()[0].split(" ", 3)
    assert (float(ball_height), float(disc_x), float(hips_x)) == pytest.approx((0.1, 5.5, 5), abs=0.3)
    assert Path(scipy).is_relative_to(tmp_path / "profile")


def test_disabling_leaves_nothing_behind():
    def hooks():
        lists = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
        return [hook for found in lists if isinstance(found, list) for hook in found if "arcstride" in hook.__module__]

    assert hooks()
    checkout.disable_addon()
    assert not hooks()
    assert not [
        field
        for kind in bpy.types.ID.__subclasses__()
        for field in kind.bl_rna.properties
        if field.is_runtime and "arcstride" in field.identifier
    ]
    assert not [name for name in dir(bpy.types) if "ARCSTRIDE" in name]
    checkout.enable_addon()


def test_every_setting_has_a_tooltip():
    for group in ("arcstride_throw", "arcstride_character", "arcstride_collider"):
        settings = bpy.types.Object.bl_rna.properties[group].fixed_type.properties
        assert not [
            setting.identifier
            for setting in settings
            if setting.is_runtime and not setting.description and setting.type != "COLLECTION"
        ]


def test_the_import_check_catches_an_upward_import(tmp_path):
    (tmp_path / "core").mkdir()
    (tmp_path / "core/bad.py").write_text("import math\nimport bpy\nfrom ..addon import keys\nfrom . import fine\n")
    assert [line.split()[-1] for line in check_imports.violations(tmp_path)] == ["bpy", "addon"]


def test_temporary_data_is_freed_exactly_once():
    with checkout.module("addon.versions").temporary_data() as data:
        pass
    counted = [None]
    assert sys.getrefcount(data) == sys.getrefcount(counted)


def test_without_scipy_a_click_gets_one_sentence(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    refused(bpy.ops.arcstride.add_throw, "lacks scipy")


def test_the_manifest_s_oldest_blender_is_one_that_is_tested():
    manifest = tomllib.loads((checkout.ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    assert f"bpy=={manifest['blender_version_min']};" in (checkout.ROOT / "pyproject.toml").read_text(encoding="utf-8")
    assert set(manifest["platforms"]) == set(build_zips.WHEEL_PLATFORMS)
