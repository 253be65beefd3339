"""The visible scene as BVH trees, for flights to hit and feet to stand on."""
