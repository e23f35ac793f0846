"""The learned detector: what it is trained on, its network, and its training."""
