"""Vectors, quaternions, filters and resampling."""
