"""XGBoost's trees. They test `x < t` in float32, and a category in the set goes right."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.importers.floats import below_float32
from rulec.importers.folding.maps import at_most
from rulec.importers.linked import Fork, check_fields, linked_tree
from rulec.ir import Leaf, Numbers, Stats, Tree

Singles = NDArray[np.float32]

_FIELDS = """base_weights categories categories_nodes categories_segments categories_sizes
default_left id leaf_child_counts leaf_weights left_children loss_changes parents right_children
split_conditions split_indices split_type sum_hessian tree_param""".split()


def leaf_width(tree: Mapping[str, Any]) -> int:
    return max(1, int(tree["tree_param"]["size_leaf_vector"]))


def convert_tree(tree: Mapping[str, Any], weigh: Callable[[Singles], Singles]) -> Tree:
    """`weigh` gives what the leaves really add."""
    check_fields(tree, _FIELDS)
    lefts, rights, width = tree["left_children"], tree["right_children"], leaf_width(tree)
    limits = np.array(tree["split_conditions"], dtype=np.float32)
    stored = limits if width == 1 else tree.get("leaf_weights", tree["base_weights"])
    with np.errstate(all="ignore"):
        values = weigh(np.array(stored, dtype=np.float32).reshape(-1, width)).tolist()
    listed = width > 1 and "leaf_weights" in tree  # A leaf's right link then numbers its values.
    cuts = below_float32(limits).tolist()
    groups = {
        node: tree["categories"][start : start + size]
        for node, start, size in zip(
            *(tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes")),
            strict=True,
        )
    }

    def node_at(link: int) -> Leaf | Fork:
        if link < 0:
            raise IndexError(f"the node {link}")
        if lefts[link] == -1:
            stats = Stats(0, weight=max(float(tree["sum_hessian"][link]), 0.0))
            return Leaf(tuple(values[rights[link] if listed else link]), stats)
        missing = bool(tree["default_left"][link])
        if "split_type" in tree and tree["split_type"][link]:  # XGBoost has it from 1.3.
            left = ~_truncating_to(groups[link], missing=not missing)
        else:
            left = at_most(cuts[link], missing=missing)
        stats = Stats(0, gain=float(tree["loss_changes"][link]))
        return tree["split_indices"][link], left, lefts[link], rights[link], stats

    return linked_tree(0, node_at)


def _truncating_to(codes: list[int], *, missing: bool) -> Numbers:
    lows = np.nextafter(below_float32(codes), np.inf).tolist()
    spans = zip(lows, below_float32(np.add(codes, 1)).tolist(), strict=True)
    return Numbers((), missing) | Numbers(tuple(spans))
