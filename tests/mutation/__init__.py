"""Single edits to generated code, to measure how many `verify`'s probes catch on their own.

`python -m tests.mutation` prints the figures of docs/promise.md.
"""
