"""An offset is an input that is added to a sum as it is, by a tree of one linear leaf."""

from rulec.ir.model import Model
from rulec.ir.tree import Leaf, Linear, Tree


def offset_tree(index: int) -> Tree:
    """The tree that adds the input at `index`: its leaf is `0 + 1 * input`."""
    return Tree((Leaf((0.0,), linear=Linear(0.0, ((index, 1.0),))),))


def offset_names(model: Model) -> list[str]:
    """The inputs that are offsets, in the order of the sums that they are added to."""
    roots = (tree.nodes[0] for tree in model.trees)
    terms = [root.linear.terms for root in roots if isinstance(root, Leaf) and root.linear]
    return [model.inputs[each[0][0]].name for each in terms if len(each) == 1 and each[0][1] == 1]


def linear_part(model: Model) -> str:
    """What to call a model's linear leaves in a refusal."""
    names = offset_names(model)
    return f"the offset {names[0]!r}" if names else "linear leaves"
