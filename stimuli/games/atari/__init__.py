"""Atari games, on ALE."""
