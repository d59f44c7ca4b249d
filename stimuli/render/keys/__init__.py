"""Measuring the answer key, and whether the clips give it away."""
