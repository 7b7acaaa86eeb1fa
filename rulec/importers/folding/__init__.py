"""Folding preprocessing into the trees, so that a model takes the raw columns.

Every supported step makes each of its columns from one column. So a column that an estimator sees
is a chain of maps from one raw column, and the values that go left at a split can be pulled back
along that chain. Words stand in as numbers meanwhile, so that one kind of set serves for all.
"""
