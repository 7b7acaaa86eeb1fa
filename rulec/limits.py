"""The most that rulec reads. docs/formats.md lists these."""

MIB = 1 << 20

LARGEST_MODEL = 1024 * MIB
LARGEST_TABLE = 256 * MIB
LARGEST_RECIPE = 4 * MIB

LONGEST_LINE = 16 * MIB
"""Of a data file, in characters."""
LONGEST_STATEMENT = 2 * MIB
"""A formula, or a line of a rule table."""

DEEPEST_FORMULA = 64
DEEPEST_DOCUMENT = 32
"""Of a recipe's keys and brackets, and of XGBoost's binary JSON."""
