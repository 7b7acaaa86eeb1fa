"""Ways to lay out trees as code or tables, planned once for all the targets that use them."""
