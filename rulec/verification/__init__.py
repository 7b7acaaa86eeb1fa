"""Showing that generated files answer as Python does, by running them."""
