"""Rewrites and analyses of a model that keep its meaning, shared by the evaluator and targets."""
