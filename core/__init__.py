"""Flight and walking on plain arrays: SI units, z up, no Blender."""
