"""Other exporters' code for a model, each behind the same `predict(x, out)`."""

import copy
from typing import NamedTuple

import emlearn
import m2cgen
import micromlgen
import numpy as np
import ydf

np.seterr(all="warn", under="ignore")  # Importing emlearn makes every one an error.


class Entrant(NamedTuple):
    title: str
    source: str
    suffix: str
    encode: object
    """From a matrix of doubles to the inputs that the code takes."""
    votes_softly: bool = True
    flags: tuple[str, ...] = ()
    has_own_model: bool = False


def entry(kind, statements, suffix=".c"):
    linkage = 'extern "C" ' * (suffix == ".cc")
    return f"\n{linkage}void predict({kind} *x, int *out) {{ {statements} }}\n"


def peers(model, train, labels, scale):
    """`scale` makes whole numbers of the data."""
    yield _m2cgen(model)
    if hasattr(model, "booster_"):
        yield from _ydf(model, train, labels)
        return
    port = micromlgen.port(model, classname="Model")
    call = "*out = Eloquent::ML::Port::Model().predict(x);"
    source = "#include <stdint.h>\n" + port + entry("float", call, ".cc")
    yield Entrant("micromlgen", source, ".cc", np.float32, votes_softly=False)
    yield from _emlearn(model, train, scale)


def _m2cgen(model):
    count = len(model.classes_)
    call = (
        f"double p[{count}]; score(x, p); *out = 0;"
        f"for (int k = 1; k < {count}; k++) if (p[k] > p[*out]) *out = k;"
    )
    return Entrant("m2cgen", m2cgen.export_to_c(model) + entry("double", call), ".c", np.float64)


def _emlearn(model, train, scale):
    """It takes integers only if the thresholds are scaled first. For int16 they fill the type."""
    largest = train.abs().max().clip(lower=1 / scale).to_numpy()
    forms = {
        "int": ("uint8" if largest.max() * scale < 256 else "int32", np.full(len(largest), scale)),
        "int16": ("int16", np.minimum(scale, 32000 / largest)),
        "float": ("float32", np.ones(len(largest))),
    }
    kinds = [("inline", form, 0) for form in forms] + [("loadable", "int16", 0)]
    if hasattr(model, "estimators_"):
        kinds += [("inline", "int", 8), ("inline", "int16", 8), ("loadable", "int16", 8)]
    for method, form, leaf_bits in kinds:
        dtype, factors = forms[form]
        scaled, kind = copy.deepcopy(model), "float" if form == "float" else f"{dtype}_t"
        for tree in (each.tree_ for each in getattr(scaled, "estimators_", [scaled])):
            tree.threshold[tree.feature >= 0] *= factors[tree.feature[tree.feature >= 0]]
        code = emlearn.convert(scaled, method=method, dtype=kind, leaf_bits=leaf_bits).save("peer")

        def encode(rows, dtype=dtype, factors=factors):
            if dtype == "float32":
                return rows.astype(dtype)
            return (
                np.rint(rows * factors).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
            )

        yield Entrant(
            f"emlearn {method} {form}{', soft vote' * bool(leaf_bits)}",
            code + entry(kind, f"*out = peer_predict(x, {len(factors)});"),
            ".c",
            encode,
            votes_softly=bool(leaf_bits),
            flags=("-I", emlearn.includedir),
        )


def _ydf(model, train, labels):
    """It cannot import LightGBM's model, so it trains its own, of the same shape."""
    learner = ydf.GradientBoostedTreesLearner(
        label="label",
        num_trees=model.n_estimators,
        growing_strategy="BEST_FIRST_GLOBAL",
        max_num_nodes=model.num_leaves,
        max_depth=-1,
        early_stopping="NONE",
        validation_ratio=0.0,
    )
    own = learner.train(train.assign(label=labels.astype(str)), verbose=0)
    call = "*out = (int)peer::PredictUnsafe(*(const peer::Instance *)x);"
    for algorithm in ("ROUTING", "IF_ELSE"):
        source = own.to_standalone_cc(name="peer", algorithm=algorithm) + entry(
            "float", call, ".cc"
        )
        yield Entrant(f"YDF {algorithm.lower()}", source, ".cc", np.float32, has_own_model=True)
