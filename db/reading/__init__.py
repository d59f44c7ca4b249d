"""Reading what is stored, and logging each look at it."""
