"""The reference interpreter: what a model means."""

from rulec.evaluate.answers import Answers
from rulec.evaluate.evaluator import Evaluator

__all__ = ["Answers", "Evaluator"]
