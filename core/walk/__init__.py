"""From clips and a path to a planted walk."""
