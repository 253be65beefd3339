import bpy

throw = bpy.context.object.arcstride_throw
throw.radius = 0.11 / bpy.context.scene.unit_settings.scale_length
throw.shape = "SPHERE"
throw.mass = 0.43
throw.hollow = True
throw.drag_coefficient = 0.25
throw.friction = 0.6
throw.bounciness = 0.75
throw.rolling_resistance = 0.05
