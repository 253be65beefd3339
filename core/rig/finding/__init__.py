"""The steps by which `anatomy.py` finds a body: the evidence, the limbs, the trunk, and a hierarchy for them."""
