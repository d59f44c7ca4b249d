"""What writes the generated parts of the manual. `make reference` runs it."""
