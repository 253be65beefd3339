"""Moves a projectile while it touches colliders. Impulses are per unit of mass.

Spheres and rigid shapes each have a stepping loop (`sphere`, `rigid`), a way to find their contacts
(`sphere_overlap`, `probes`) and a sequential-impulse solver (`sphere_solver`, `rigid_solver`). The solvers are
separate because a sphere's lever arm lies along the normal and its inertia is a scalar, which decouples the normal
impulse from friction. One pass is then exact, and a rolling ball is over twice as fast as in the general solver.
"""
