"""An agent playing a game: episodes, stretches, branches and scores."""
