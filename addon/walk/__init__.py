"""Characters, clips and paths in Blender."""

CLIP_SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf", ".vrm", ".vrma")
