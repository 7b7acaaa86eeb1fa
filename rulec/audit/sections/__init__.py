"""A report's figures, laid out for reading."""
