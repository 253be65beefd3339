"""Blender data to arrays and back."""
