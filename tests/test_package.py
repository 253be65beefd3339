"""Arcstride as it is shipped: as an extension zip, and as a package for pip."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import bpy
import build_zips
import checkout
import pytest
from stage import launcher, link, plane, refused

needs_bpy_wheel = pytest.mark.skipif(bool(bpy.app.binary_path), reason="builds and installs with the bpy wheel")
PACKAGES = Path(sysconfig.get_path("purelib"))
PROJECT = tomllib.loads((checkout.ROOT / "pyproject.toml").read_text(encoding="utf-8"))
MANIFEST = tomllib.loads((checkout.ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
# Where the demo scene ends: the ball's height, and the x of the disc and of the hips.
DEMO_ENDS = (0.1, 5.5, 5)


def run(*command, cwd, packages=PACKAGES, status=0):
    """Run a command with its own Blender profile and temporary folder, and check its exit status."""
    (cwd / "temp").mkdir(exist_ok=True)
    environment = os.environ | {
        "PYTHONPATH": str(packages),
        "BLENDER_USER_RESOURCES": str(cwd / "profile"),
        "TMPDIR": str(cwd / "temp"),
    }
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def packages_without(name, folder):
    """Return a folder of links to all of this Python's packages but one."""
    packages = folder / "packages"
    packages.mkdir()
    for item in PACKAGES.iterdir():
        if not item.name.startswith(name):
            (packages / item.name).symlink_to(item, target_is_directory=item.is_dir())
    return packages


def run_the_three_jobs(*python, arguments=(), cwd, packages=PACKAGES):
    script = shutil.copy(Path(__file__).with_name("installed.py"), cwd)
    run(*python, script, *arguments, cwd=cwd, packages=packages, status=7)
    result = json.loads((cwd / "result.json").read_text(encoding="utf-8"))
    assert result["ends"] == pytest.approx(DEMO_ENDS, abs=0.3)
    return result


@needs_bpy_wheel
def test_the_zip_installs_without_scipy_outside_the_checkout_and_runs_the_three_jobs(tmp_path):
    here = {"Linux": "linux-x64", "Windows": "windows-x64", "Darwin": f"macos-{platform.machine().replace('86_', '')}"}
    (archive,) = build_zips.build([here[platform.system()]], tmp_path)
    names = zipfile.ZipFile(archive).namelist()
    assert not [name for name in names if name.startswith(("tests", "tools", "docs", ".")) or "numpy" in name]
    assert "command_options.py" in names

    # A Python that has only what Blender itself brings.
    packages = packages_without("scipy", tmp_path)
    result = run_the_three_jobs(sys.executable, "-S", arguments=[archive], cwd=tmp_path, packages=packages)
    assert Path(result["scipy"]).is_relative_to(tmp_path / "profile")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, with one more sub-package that no list names."""
    folder = tmp_path_factory.mktemp("repository")
    source = folder / "source"
    unwanted = shutil.ignore_patterns(".git", ".venv*", ".*_cache", ".hypothesis", "__pycache__", "build", "wheels")
    shutil.copytree(checkout.ROOT, source, ignore=unwanted)
    (source / "core/added").mkdir()
    (source / "core/added/__init__.py").write_text("ADDED = True\n")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy the working tree"]):
        # Inside a git hook, these variables would point the commands at the real repository.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        subprocess.run([*git, *step], env=environment, check=True, capture_output=True)
    return source


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Return a function that builds a "wheel" or an "sdist" of a source folder with the declared backend."""
    backend = tmp_path_factory.mktemp("backend")
    requirements, module = PROJECT["build-system"]["requires"], PROJECT["build-system"]["build-backend"]
    run(sys.executable, "-m", "pip", "install", "--no-compile", "--target=site", *requirements, cwd=backend)

    def build(kind, source):
        folder = tmp_path_factory.mktemp(kind)
        script = f"import os, {module}; os.chdir({str(source)!r}); {module}.build_{kind}({str(folder)!r})"
        run(sys.executable, "-P", "-c", script, cwd=backend, packages=backend / "site")
        (built,) = folder.iterdir()
        return built

    return build


@pytest.fixture(scope="module")
def wheel(build, repository):
    return build("wheel", repository)


def pip_install(requirement, folder):
    """Install into a new environment, and return its folder of programs. `run` lends it bpy, numpy and scipy."""
    venv.create(folder / "venv", symlinks=os.name != "nt")
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    python = shutil.which("python", path=programs)
    run(sys.executable, "-m", "pip", "--python", python, "install", requirement, cwd=folder)
    installed = [path.name for path in (folder / "venv").rglob("*.dist-info")]
    assert installed == [f"arcstride-{MANIFEST['version']}.dist-info"], "the numpy that goes with bpy must stay"
    return programs


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return pip_install(f"{wheel}[bpy]", tmp_path_factory.mktemp("from_wheel"))


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    return pip_install(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("from_git"))


@needs_bpy_wheel
def test_the_wheel_holds_the_source_and_the_presets_and_the_sdist_builds_the_same(wheel, build, repository, tmp_path):
    folders = [repository / name for name in ("addon", "core", "operators", "panels", "presets")]
    files = [*repository.glob("*.py"), *(path for folder in folders for path in folder.rglob("*") if path.is_file())]
    expected = {f"arcstride/{path.relative_to(repository).as_posix()}" for path in files}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected

    run(sys.executable, "-m", "tarfile", "--extract", build("sdist", repository), "unpacked", cwd=tmp_path)
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    assert build("wheel", unpacked).read_bytes() == wheel.read_bytes()


@pytest.mark.sweep
@needs_bpy_wheel
@pytest.mark.parametrize(
    ("source", "command"), [("from_wheel", ["arcstride"]), ("from_git", ["python", "-m", "arcstride"])]
)
def test_pip_installs_it_and_a_script_and_the_command_run_the_three_jobs(source, command, request, tmp_path):
    programs = request.getfixturevalue(source)
    (presets,) = run_the_three_jobs(programs / "python", cwd=tmp_path)["presets"]
    assert Path(presets).resolve().is_relative_to(programs.parent.resolve())
    assert Path(presets, "Baseball.py").is_file()

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.data.batch_remove([bpy.data.objects[name].animation_data.action for name in ("Ball", "Disc", "Mannequin")])
    bpy.ops.wm.save_mainfile()
    done = run(programs / command[0], *command[1:], "shot.blend", "--report", "report.json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert report == json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert (report["ok"], report["file"], report["saved"]) == (True, *[str(tmp_path / "shot.blend")] * 2)
    assert sorted(each["kind"] for each in report["results"]) == ["throw", "throw", "walk"]
    assert not list((tmp_path / "temp").glob("blender_*"))

    bpy.ops.wm.open_mainfile(filepath=report["saved"])
    bpy.context.scene.frame_set(400)
    ball, disc, rig = (bpy.data.objects[name] for name in ("Ball", "Disc", "Mannequin"))
    assert (ball.location.z, disc.location.x, rig.pose.bones["hips"].head.x) == pytest.approx(DEMO_ENDS, abs=0.3)


@pytest.mark.sweep
@needs_bpy_wheel
@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["missing.blend"], "cannot be read"),
        (["temp"], "cannot be read"),
        (["notes.blend"], "is not a .blend file"),
        (["shot.blend", "--aim", "Nobody"], "named 'Nobody'"),
    ],
)
def test_the_standalone_command_fails_in_one_sentence_and_saves_nothing(arguments, says, from_wheel, tmp_path):
    launcher(duration=0.5)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    (tmp_path / "notes.blend").write_text("These are only some notes about the shot.")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.blend*")}
    done = run(from_wheel / "arcstride", *arguments, cwd=tmp_path, status=1)
    report = json.loads(done.stdout)
    (error,) = report["errors"]
    assert (report["ok"], report["saved"], says in error) == (False, None, True)
    assert f"arcstride: {error}" in done.stderr.splitlines()
    assert "Traceback" not in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.glob("*.blend*")} == before


@pytest.mark.sweep
@needs_bpy_wheel
@pytest.mark.parametrize("trusted", [False, True])
def test_the_standalone_command_runs_a_file_s_python_only_when_asked(trusted, from_wheel, tmp_path):
    script = bpy.data.texts.new("setup.py")
    script.use_module = True
    script.write("import bpy\nprint('the script ran')\nbpy.app.driver_namespace['offset'] = lambda: 5.0\n")
    plane()
    holder = link("Holder")
    holder.driver_add("location", 0).driver.expression = "2 + 1"  # simple expressions need no Python
    holder.driver_add("location", 1).driver.expression = "offset()"
    launcher((0, 0, 1), duration=0.5).parent = holder
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))

    done = run(from_wheel / "arcstride", "shot.blend", *(["--enable-autoexec"] if trusted else []), cwd=tmp_path)
    assert json.loads(done.stdout)["ok"]
    assert ("the script ran" in done.stderr) == trusted
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"), use_scripts=False)
    bpy.context.scene.frame_set(1)
    assert bpy.data.objects["Ball"].matrix_world.translation[:2] == pytest.approx((3, 5 if trusted else 0), abs=1e-3)


@needs_bpy_wheel
def test_without_bpy_the_core_and_the_help_work_and_the_rest_says_so(from_wheel, tmp_path):
    def without_bpy(program, *arguments, status=0):
        return run(from_wheel / program, *arguments, cwd=tmp_path, packages=packages, status=status)

    packages = packages_without("bpy", tmp_path)
    without_bpy(
        "python",
        "-c",
        "import importlib, pkgutil, arcstride.core as core\n"
        "for found in pkgutil.walk_packages(core.__path__, 'arcstride.core.'): importlib.import_module(found.name)",
    )
    assert "--dry-run" in without_bpy("arcstride", "--help").stdout
    assert "FILE.blend" in without_bpy("arcstride", status=2).stderr
    (sentence,) = without_bpy("arcstride", "shot.blend", status=1).stderr.splitlines()
    assert "needs Blender's bpy module" in sentence
    raised = without_bpy("python", "-c", "import arcstride; arcstride.register()", status=1).stderr
    assert raised.splitlines()[-1] == sentence.replace("arcstride:", "ImportError:")


def test_a_second_copy_is_refused_and_the_first_goes_on_working():
    second = {"__name__": "second_copy"}
    exec((checkout.ROOT / "__init__.py").read_text(encoding="utf-8"), second)
    with pytest.raises(RuntimeError, match="already registered"):
        second["register"]()
    second["unregister"]()
    assert bpy.ops.arcstride.add_throw() == {"FINISHED"}


def test_the_package_and_the_extension_have_one_version():
    assert PROJECT["project"]["version"] == MANIFEST["version"]
    (bpy_range,) = PROJECT["project"]["optional-dependencies"]["bpy"]
    assert bpy_range.startswith(f"bpy>={MANIFEST['blender_version_min']},")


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


def test_without_scipy_a_click_gets_one_sentence(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    refused(bpy.ops.arcstride.add_throw, "lacks scipy")


def test_the_manifest_s_oldest_blender_is_one_that_is_tested():
    assert f"bpy=={MANIFEST['blender_version_min']};" in (checkout.ROOT / "pyproject.toml").read_text(encoding="utf-8")
    assert set(MANIFEST["platforms"]) == set(build_zips.WHEEL_PLATFORMS)
