"""Skeletons, body plans, retargeting and inverse kinematics."""
