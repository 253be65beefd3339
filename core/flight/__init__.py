"""From a release and a scene to a timed flight."""
