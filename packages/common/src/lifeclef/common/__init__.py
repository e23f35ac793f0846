"""Records, splits, runs and scores. Nothing here imports torch."""
