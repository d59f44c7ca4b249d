"""The survey's own words, a study's language, and Markdown."""
