"""Which way the one raw score of a model with two classes points."""

import numpy as np

from rulec.evaluate.formulas import Scope
from rulec.ir import Label, Model


def score_class(model: Model) -> Label | None:
    """The class that becomes likelier as the score rises; None if there is no such score.

    For a booster that is its second class, so the order of its classes sets the score's sign.
    """
    if len(model.scores) != 1 or len(model.probabilities) != 2 or len(model.outputs) != 1:
        return None
    scope = Scope({name: np.array([0.0, 1.0]) for name in model.sums}, model.formulas)
    low, high = scope.table([model.scores[0], model.probabilities[1]], 2)
    slope = np.prod(high - low)
    first, second = model.outputs[0].classes
    return second if slope > 0 else first if slope < 0 else None
