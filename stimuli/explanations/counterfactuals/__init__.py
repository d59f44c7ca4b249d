"""The smallest edit of a game that changes what an agent does."""
