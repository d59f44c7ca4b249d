"""A researcher's own videos and images, made playable in any browser and stripped of metadata."""
