"""Blender data to arrays and back."""

from ..core.errors import Refusal

__all__ = ["Refusal"]
