"""How good a model is on labelled rows."""

from typing import Any

import pandas as pd
from sklearn import metrics

from rulec.evaluate.answers import positions
from rulec.evaluate.predictor import Predictor
from rulec.passes.flatten import Floats


def measure(
    model: Predictor, features: pd.DataFrame, labels: "pd.Series[Any]", weights: Floats
) -> dict[str, float]:
    """Figures over the rows that have an answer. Too few rows give none."""
    answers = model.evaluator.answers(model.encode(features))
    (output,), valid = model.ir.outputs, answers.valid & (weights > 0)
    predicted = answers.predictions[valid, 0]
    weighted = {"sample_weight": weights[valid]}
    if len(predicted) < 2:
        return {}
    if not output.classes:
        return {
            "RMSE": metrics.root_mean_squared_error(labels[valid], predicted, **weighted),
            "MAE": metrics.mean_absolute_error(labels[valid], predicted, **weighted),
            "R2": metrics.r2_score(labels[valid], predicted, **weighted),
        }
    true = positions(labels[valid], output.classes)
    seen = sorted(set(true))
    found = {
        "accuracy": metrics.accuracy_score(true, predicted, **weighted),
        "balanced accuracy": metrics.recall_score(
            true, predicted, labels=seen, average="macro", **weighted
        ),
    }
    if len(output.classes) == len(seen) == 2 and answers.probabilities is not None:
        found["AUC"] = metrics.roc_auc_score(true, answers.probabilities[valid, 1], **weighted)
    return found
