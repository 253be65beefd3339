import bpy

throw = bpy.context.object.arcstride_throw
throw.disc_body = "ULTIMATE"
throw.disc_area = 0.0
throw.lift_terms = (0.33, 1.9)
throw.drag_terms = (0.18, 0.69)
throw.least_drag_angle = -0.174533
throw.moment_terms = (-0.082, 0.43)
throw.roll_damping = -1.3
throw.pitch_damping = -1.4
throw.spin_damping = -0.0034
throw.spin_roll = 0.0
throw.hold_attitude = False
