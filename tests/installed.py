"""Installs a zip into a Python without scipy, and runs the three jobs. test_package.py starts it."""

import importlib.util
import os
import sys

import bpy

assert importlib.util.find_spec("scipy") is None
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.extensions.package_install_files(filepath=sys.argv[-1], repo="user_default", enable_on_install=True)
assert "scipy" not in sys.modules, "enabling the add-on must stay quick"
bpy.ops.arcstride.demo()
bpy.context.scene.frame_set(400)
ball, disc, rig = (bpy.data.objects[name] for name in ("Ball", "Disc", "Mannequin"))
print("RESULT", ball.location.z, disc.location.x, rig.pose.bones["hips"].head.x, sys.modules["scipy"].__file__)
if bpy.app.version < (4, 4, 0):
    # As modules, these crash at exit once any add-on, even Rigify, has registered a class.
    sys.stdout.flush()
    os._exit(0)
