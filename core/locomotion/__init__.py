"""From a walk request to a posed body: trajectory, plan, footsteps and pose passes."""
