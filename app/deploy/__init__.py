"""Putting a study on a server, running it there, and checking it from outside."""
