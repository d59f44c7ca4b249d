"""Other play beside the trial's own: what another action leads to, or examples from other games."""
