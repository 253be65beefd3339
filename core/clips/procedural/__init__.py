"""Procedural animation of the mannequin, for the starter clips.

The numbers are tuning values, grouped in a table for each part of the body. A name that starts with `run_` is
what a run adds to the walk's value, and one that ends in `_per_speed` is what each m/s adds.
"""
