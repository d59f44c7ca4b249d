"""Levels that people play: every state that they can reach, and its picture."""
