"""Checking a model's answers by eye and ear, on a local page."""
