"""What in a frame an agent's decision depends on."""
