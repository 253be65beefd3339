"""Synthesizes the starts, stops, turns and cycles that a library lacks."""
