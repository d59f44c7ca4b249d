"""Turning a study into clips."""
