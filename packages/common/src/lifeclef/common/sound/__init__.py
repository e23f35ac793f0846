"""Timed sound events: annotations and detections, their files and their scores."""
