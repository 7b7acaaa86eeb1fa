"""Keeping the positions, codes and scales of an earlier build when a model is compiled again.

`earlier` reads that build's interface, and `keep` arranges the model to fit it as far as it can.
`changes` then compares the two interfaces, and anything that it lists stops the compilation.
"""
