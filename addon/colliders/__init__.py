"""The scene's meshes as colliders, for flights to hit and feet to stand on.

`collider_set` lists them. `collision_world` answers a flight's queries, and `ground` a walk's. Both use `static` for
the colliders that keep still. The others are sampled by `recording` and queried through `moving`, whose broad phase is
`swept_blocks` and whose narrow phase is `moving_mesh`.

Lengths are in metres. A box is a (2, 3) array of its low and high corners. A "uid" is an object's `session_uid`.
"""
