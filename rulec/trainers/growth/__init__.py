"""The compiled loops that grow trees.

Both engines sort each number once, measure purity alike, and give the same `Grown` arrays. They
differ in one thing: `binary` sends each row to one child, and so can divide rows in place, while
`multiway` shares a row with a missing value among all children.
"""
