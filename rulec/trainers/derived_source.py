"""scikit-learn as the truth for a forest or boosting that was trained with derived inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulec.evaluate import Answers, Evaluator
from rulec.evaluate.rows import encode
from rulec.evaluate.source import Source
from rulec.ir import Model
from rulec.passes.flatten import Floats
from rulec.trainers.guards import UNGUARDED, Guard, first_guards


def behind_derived(source: Source, model: Model, guards: Sequence[Guard]) -> Source:
    """`source` takes the derived inputs as further columns; the result computes them for it.

    The library knows nothing of guards, and refuses a ratio that overflows. For such rows the
    answer is the model's own.
    """
    evaluator, count = Evaluator(model), len(model.features)

    def answer(frame: pd.DataFrame, as_given: bool) -> Answers:
        rows = encode(frame, model.features, model.unused_features)
        inputs, own = evaluator.inputs(rows), evaluator.answers(rows)
        asked = source.accepts(inputs) & (first_guards(guards, list(inputs.T)) == UNGUARDED)
        if not asked.any():
            return own
        derived = pd.DataFrame(inputs[:, count:], frame.index, [name for name, _ in model.derived])
        theirs = source.answer(pd.concat([frame, derived], axis=1)[asked], as_given)

        def merged(whole: Floats | None, part: Floats | None) -> Floats | None:
            if whole is not None and part is not None:
                (whole := np.array(whole))[asked] = part
            return whole

        predictions = merged(own.predictions, theirs.predictions)
        assert predictions is not None
        probabilities = merged(own.probabilities, theirs.probabilities)
        return Answers(predictions, probabilities, merged(own.scores, theirs.scores))

    return replace(source, answer=answer, domains=source.domains[:count])
