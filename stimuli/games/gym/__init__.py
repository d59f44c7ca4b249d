"""Gymnasium environments: a researcher's, and the two that come with rightreason."""
