"""A study's design and plan in sentences, for the preregistration and the paper alike."""
