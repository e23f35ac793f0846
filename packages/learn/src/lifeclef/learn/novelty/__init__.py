"""Telling records of the trained species from all others, by their embeddings."""
