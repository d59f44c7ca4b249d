"""Summaries choose which moments of an agent's games are shown."""
