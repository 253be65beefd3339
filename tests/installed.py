"""Runs the three jobs in an installed copy of Arcstride, and prints where they end. test_package.py starts it.

python installed.py ZIP     installs the zip into a Python that has no scipy
python installed.py         uses the package that pip installed, and saves the scene as shot.blend
"""

import importlib.util
import json
import sys
from pathlib import Path

import bpy


def install_zip(path):
    assert importlib.util.find_spec("scipy") is None
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.extensions.package_install_files(filepath=path, repo="user_default", enable_on_install=True)


def register_package():
    import arcstride

    def state():
        return hasattr(bpy.types.Object, "arcstride_throw"), len(bpy.app.handlers.depsgraph_update_post)

    unregistered = state()
    arcstride.unregister()
    arcstride.register()
    registered = state()
    arcstride.register()
    assert state() == registered != unregistered
    arcstride.unregister()
    arcstride.unregister()
    assert state() == unregistered

    arcstride.register()
    bpy.ops.wm.read_factory_settings()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("shot.blend").absolute()))
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    assert state() == registered


archive = sys.argv[1] if len(sys.argv) > 1 else None
if archive:
    install_zip(archive)
else:
    register_package()
assert "scipy" not in sys.modules, "enabling the add-on must stay quick"
bpy.ops.arcstride.demo()
if not archive:
    bpy.ops.wm.save_mainfile()

bpy.context.scene.frame_set(400)
ball, disc, rig = (bpy.data.objects[name] for name in ("Ball", "Disc", "Mannequin"))
result = {
    "ends": [ball.location.z, disc.location.x, rig.pose.bones["hips"].head.x],
    "scipy": sys.modules["scipy"].__file__,
    "presets": bpy.utils.preset_paths("arcstride/ball"),
}
Path("result.json").write_text(json.dumps(result), encoding="utf-8")
sys.exit(7)  # not 0, to show that the status survives Blender's shutdown
