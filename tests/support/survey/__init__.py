"""Browsers and clients that take a survey."""
