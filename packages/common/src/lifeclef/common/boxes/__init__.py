"""Boxes and masks in video: annotations and detections, their files and their scores."""
