"""Changes to a running Atari game. Each game's file knows its RAM."""
