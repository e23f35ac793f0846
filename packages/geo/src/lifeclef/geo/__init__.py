"""The species of a place, from occurrences and rasters."""
