"""Fish in underwater video: found, tracked, named and counted."""
