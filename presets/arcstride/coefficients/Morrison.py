import bpy

throw = bpy.context.object.arcstride_throw
throw.disc_body = "ULTIMATE"
throw.disc_area = 0.0568
throw.lift_terms = (0.1, 1.4)
throw.drag_terms = (0.08, 2.72)
throw.least_drag_angle = -0.069813
throw.moment_terms = (0.0, 0.0)
throw.roll_damping = -1.3
throw.pitch_damping = -1.4
throw.spin_damping = -0.0034
throw.spin_roll = 0.0
throw.hold_attitude = True
