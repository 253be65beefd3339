"""Motion matching: the pose database, and the search that turns a query into a plan."""
