"""Throws in Blender: launchers, their lines and their baked keys.

One click goes one way. `requests` reads a launcher and its scene into a `ThrowRequest`, and `predictions` simulates it.
Then either `lines` draws the `Prediction`, or `bake` keys it: `projectile_motion` adds the hand before the flight and
the catch after it, `channels` fits keys to that, and `action_keys` or `strip_keys` puts them on the object.
"""
