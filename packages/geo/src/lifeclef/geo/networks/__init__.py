"""Training the networks. Only this imports torch; their answers are computed without it."""
