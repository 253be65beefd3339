"""Simulates a throw against a scene, and aims it. `Throw.fly` is the entry point, and `Flight` the result."""
