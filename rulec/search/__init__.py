"""Trees as tables that are read without branching: planned here, for C, Java and Python alike.

A layout only finds leaves. They are then added in tree order, so sums stay exact. Each layout
estimates its cost in processor cycles per row, and the cheapest that fits is taken.
"""
