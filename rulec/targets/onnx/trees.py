"""The trees in ONNX.

`TreeEnsemble` only finds leaves, with an output per tree. Its own sums change with the number of
threads, so `CumSum`, which is sequential by definition, does the adding.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from rulec.ir import Model
from rulec.passes.flatten import PLAIN, Flat, Ints
from rulec.search.ranks import rank
from rulec.targets.onnx.graph import ML, Graph, tensor

_BRANCH_LEQ = 0


def find_leaves(
    graph: Graph, model: Model, flat: Flat, matrix: str, code_of: Callable[[int], str]
) -> str:
    """The number of the leaf reached, with a column per tree.

    `code_of` gives a categorical input's rank: its code, then unseen, then missing.
    """
    sides, column_of = _set_tests(graph, model, flat, matrix, code_of)
    plain = flat.region == PLAIN
    lone = np.flatnonzero(flat.root < 0)  # Each needs a test, with its leaf on both sides.

    def extended(values: NDArray[Any], filler: Any) -> NDArray[Any]:
        return np.concatenate([values, np.broadcast_to(filler, lone.shape)])

    left, right = extended(flat.left, flat.root[lone]), extended(flat.right, flat.root[lone])
    roots = flat.root.copy()
    roots[lone] = len(flat.cut) + np.arange(len(lone))
    leaves = np.concatenate(
        [np.arange(len(flat.leaves)), _renumber_clashes(roots, left, right, flat)]
    )
    found = graph.apply(
        "TreeEnsemble",
        graph.join([matrix, *sides]),
        domain=ML,
        n_targets=len(roots),
        tree_roots=roots.tolist(),
        nodes_modes=tensor(np.full(len(left), _BRANCH_LEQ), np.uint8),
        nodes_featureids=extended(np.where(plain, flat.input, column_of[flat.region]), 0).tolist(),
        nodes_splits=tensor(extended(flat.cut, 0.0), np.float64),
        nodes_missing_value_tracks_true=extended(flat.missing_left.astype(int), 0).tolist(),
        nodes_trueleafs=(left < 0).astype(int).tolist(),
        nodes_truenodeids=np.where(left < 0, ~left, left).tolist(),
        nodes_falseleafs=(right < 0).astype(int).tolist(),
        nodes_falsenodeids=np.where(right < 0, ~right, right).tolist(),
        leaf_targetids=np.repeat(np.arange(len(roots)), np.diff(flat.first_leaf))[leaves].tolist(),
        leaf_weights=tensor(leaves, np.float64),
    )
    return graph.cast(found, TensorProto.INT64)


def _renumber_clashes(roots: Ints, left: Ints, right: Ints, flat: Flat) -> Ints:
    """Before 1.24, ONNX Runtime takes a root for a leaf if its sides have the same number.

    It does so even if one is a leaf's and the other a test's. Such a leaf gets a second, later
    number in `left` or `right`; these are the leaves that did.
    """
    sides = np.stack([left[roots], right[roots]])
    numbers, copied = np.where(sides < 0, ~sides, sides), []
    for root in roots[numbers[0] == numbers[1]]:
        side = left if left[root] < 0 else right
        copied.append(~side[root])
        side[root] = ~(len(flat.leaves) + len(copied) - 1)
    return np.array(copied, dtype=np.int64)


def _set_tests(
    graph: Graph, model: Model, flat: Flat, matrix: str, code_of: Callable[[int], str]
) -> tuple[list[str], NDArray[Any]]:
    """Extra columns that are 0 in each of `flat.regions` and 1 outside, and each region's place.

    ONNX Runtime copies a subtree for each member of a `BRANCH_MEMBER`, which nested sets blow up.
    """
    ranking, blocks = rank(flat, model.inputs), []
    column_of, width = np.zeros(len(flat.regions) + 1, dtype=np.int64), len(model.inputs)
    for column in ranking.columns:
        numbers = [n for n, (index, _) in enumerate(flat.regions) if index == column.input]
        if not numbers:
            continue
        if column.is_category:
            ranks = code_of(column.input)
        else:
            ranks = _rank(graph, graph.columns(matrix, [column.input]), column.cuts.tolist())
        table = graph.constant(np.transpose([ranking.goes_right[n] for n in numbers]), np.bool_)
        flattened = graph.apply("Reshape", ranks, graph.integers([-1]))
        blocks.append(graph.cast(graph.apply("Gather", table, flattened), TensorProto.DOUBLE))
        column_of[numbers], width = width + np.arange(len(numbers)), width + len(numbers)
    return blocks, column_of


def _rank(graph: Graph, value: str, cuts: Sequence[float]) -> str:
    above = graph.cast(
        graph.apply("Greater", value, graph.constant([*cuts, np.inf])), TensorProto.INT64
    )
    count = graph.apply("ReduceSum", above, graph.integers([1]))
    return graph.apply("Where", graph.apply("IsNaN", value), graph.integers(len(cuts) + 1), count)


def add_leaves(graph: Graph, model: Model, flat: Flat, matrix: str, leaves: str) -> dict[str, str]:
    """A column for each sum. The base is an extra leaf that every row takes first."""
    values = graph.apply(
        "Gather", graph.constant(flat.values, model.precision), leaves
    )  # By row, tree and sum.
    if model.linear_inputs:
        is_narrow = model.precision == "float32"
        values = graph.cast(values, TensorProto.DOUBLE) if is_narrow else values
        values = _linear(graph, flat, matrix, leaves, values)
        values = graph.cast(values, TensorProto.FLOAT) if is_narrow else values
    rows = graph.apply("Shape", leaves, end=1)
    shape = graph.apply("Concat", rows, graph.integers([1, flat.base.shape[1]]), axis=0)
    sums: dict[str, str] = {}
    for number, ensemble in enumerate(model.ensembles):
        first, end = flat.first_tree[number : number + 2]
        own = values if len(model.ensembles) == 1 else graph.columns(values, range(first, end))
        base = graph.apply("Expand", graph.constant(flat.base[number], model.precision), shape)
        totals = graph.cast(_ordered_sum(graph, [base, own], axis=1), TensorProto.DOUBLE)
        sums |= {name: graph.columns(totals, [place]) for place, name in enumerate(ensemble.sums)}
    return sums


def _ordered_sum(graph: Graph, parts: Sequence[str], axis: int) -> str:
    running = graph.apply("CumSum", graph.apply("Concat", *parts, axis=axis), graph.integers(axis))
    return graph.apply("Gather", running, graph.integers(-1), axis=axis)


def _linear(graph: Graph, flat: Flat, matrix: str, leaves: str, values: str) -> str:
    """Put each linear leaf's formula in place of its value, unless it reads a missing input."""
    first, constants, inputs, weights = flat.linear_terms()
    counts = np.diff(first)
    term = first[:-1, None] + np.arange(counts.max())
    term[term >= first[1:, None]] = -1

    def of_leaf(table: NDArray[Any]) -> str:
        return graph.apply("Gather", graph.constant(table, table.dtype), leaves)

    # Short formulas are filled up with terms that read a column of zeros.
    padded = graph.apply("Pad", matrix, graph.integers([0, 0, 0, 1]))
    places = of_leaf(np.append(inputs, -1)[term])
    read = graph.apply("GatherElements", padded, graph.apply("Flatten", places), axis=1)
    read = graph.apply("Reshape", read, graph.apply("Shape", places))
    products = graph.apply("Mul", of_leaf(np.append(weights, 0.0)[term]), read)
    total = _ordered_sum(graph, [of_leaf(constants[:, None]), products], axis=2)
    missing = graph.cast(graph.apply("IsNaN", read), TensorProto.INT32)
    any_missing = graph.cast(
        graph.apply("ReduceMax", missing, graph.integers([2])), TensorProto.BOOL
    )
    keep = graph.apply("Or", any_missing, of_leaf((counts == 0)[:, None]))
    return graph.apply("Where", keep, values, graph.apply("Unsqueeze", total, graph.integers([2])))
