"""Where a deployed study lives, and how its folder reaches it there."""
