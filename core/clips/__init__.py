"""Motion clips: reading them, and finding their cycles, root motion and foot contacts."""
