"""Running work on other processes or machines, and keeping its results."""
