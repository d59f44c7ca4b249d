"""Filming a study's clips, and storing them."""
