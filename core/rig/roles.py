"""The names of the parts of a body, as the bone mapping shows them."""

SIDES = ("left", "right")
LEG_ROLES = ("thigh", "shin", "foot", "toe")
ARM_ROLES = ("collar", "upper_arm", "forearm", "hand")
ROLES = ("hips", "chest", "head", *(f"{name}_{side}" for side in SIDES for name in (*ARM_ROLES, *LEG_ROLES)))
