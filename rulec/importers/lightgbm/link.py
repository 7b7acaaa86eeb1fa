"""LightGBM's own link function, for checking a model that has an offset."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from rulec.importers.lightgbm.text import Section

_PASSING_ON = """Tree={place}
num_leaves=2
num_cat=0
split_feature={place}
threshold=0
decision_type=0
left_child=-1
right_child=-2
leaf_value=0 0
is_linear=1
leaf_const=0 0
num_features=1 1
leaf_features={place} {place}
leaf_coeff=1 1

"""
"""A tree whose two linear leaves both give the value of one column."""


def library_link(header: Section) -> Callable[[Any], Any]:
    """From raw scores to what LightGBM predicts for them.

    LightGBM has no call for that, so it is given a model with the same objective, in which each
    raw score is simply a column of the input.
    """
    width = int(header["num_tree_per_iteration"])
    kept = ("num_class", "num_tree_per_iteration", "objective")
    lines = [
        "tree",
        *(f"{key}={header[key]}" for key in kept if key in header),
        "label_index=0",
        f"max_feature_idx={width - 1}",
        "feature_names=" + " ".join(f"score{place}" for place in range(width)),
        "feature_infos=" + " ".join(["none"] * width),
        *(_PASSING_ON.format(place=place) for place in range(width)),
        "end of trees",
        "pandas_categorical:null\n",
    ]
    predict: Callable[[Any], Any] = (
        import_module("lightgbm").Booster(model_str="\n".join(lines)).predict
    )
    return predict
