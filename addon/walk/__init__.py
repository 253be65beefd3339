"""Characters, clips and paths in Blender."""
