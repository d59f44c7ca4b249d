"""One participant's way through a study: their place, their pages and their answers."""
