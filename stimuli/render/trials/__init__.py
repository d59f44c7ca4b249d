"""Choosing what each trial shows."""
