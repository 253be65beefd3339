"""Launchers, colliders, lines and baked throws in Blender."""
