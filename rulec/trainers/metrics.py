"""How good a model is on labelled rows."""

from typing import Any

import pandas as pd
from sklearn import metrics

from rulec.evaluate.answers import positions
from rulec.evaluate.predictor import Predictor


def measure(model: Predictor, features: pd.DataFrame, labels: "pd.Series[Any]") -> dict[str, float]:
    """Figures over the rows that have an answer. Too few rows give none."""
    answers = model.evaluator.answers(model.encode(features))
    (output,), valid = model.ir.outputs, answers.valid
    predicted = answers.predictions[valid, 0]
    if len(predicted) < 2:
        return {}
    if not output.classes:
        return {
            "RMSE": metrics.root_mean_squared_error(labels[valid], predicted),
            "MAE": metrics.mean_absolute_error(labels[valid], predicted),
            "R2": metrics.r2_score(labels[valid], predicted),
        }
    true = positions(labels[valid], output.classes)
    seen = sorted(set(true))
    found = {
        "accuracy": metrics.accuracy_score(true, predicted),
        "balanced accuracy": metrics.recall_score(true, predicted, labels=seen, average="macro"),
    }
    if len(output.classes) == len(seen) == 2 and answers.probabilities is not None:
        found["AUC"] = metrics.roc_auc_score(true, answers.probabilities[valid, 1])
    return found
