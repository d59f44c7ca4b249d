"""What a view can add to plain play."""
