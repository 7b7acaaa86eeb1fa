"""Between a model and files that keep the inputs' order and the class codes of an earlier build.

Inputs are matched by name, and classes by label.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rulec.artifact import Manifest
from rulec.deferred import pd
from rulec.evaluate import Answers
from rulec.ir import Model
from rulec.passes.flatten import Floats
from rulec.passes.grid import Axis, Grid

_RETIRED = -3.0
"""The position given to a class that the model no longer has, so that it never agrees."""


class Translation:
    def __init__(self, model: Model, manifest: Manifest) -> None:
        self.model, self.manifest, self.signature = model, manifest, manifest.signature
        names = [each.name for each in manifest.interface.outputs] if manifest.interface else []
        own = [output.name for output in model.outputs]
        self._output_places = (
            [names.index(name) for name in own] if set(names) == set(own) else list(range(len(own)))
        )

    @property
    def difference(self) -> str | None:
        """What of the model the files have no place for, so that they cannot be run."""
        model, theirs = self.model, self.signature
        read = [each for at, each in enumerate(model.features) if at in model.used_inputs]
        if not {each.name for each in read} <= set(theirs.features):
            return "features"
        texts = set(theirs.text_features)
        if any(each.is_text != (each.name in texts) for each in read):
            return "text features"
        if len(theirs.classes) != len(model.outputs):
            return "classes"
        for output, place in zip(model.outputs, self._output_places, strict=True):
            classes = theirs.classes[place]
            if bool(classes) != bool(output.classes) or not set(output.classes) <= set(classes):
                return "classes"
        return None

    @property
    def grid(self) -> Grid | None:
        """The files' grid, with its axes in the order of the model's features."""
        if (fixed := self.manifest.fixed_point) is None:
            return None
        axes = dict(zip(self.signature.features, fixed.grid.axes, strict=False))
        return replace(
            fixed.grid, axes=tuple(axes.get(f.name, Axis()) for f in self.model.features)
        )

    def frame(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model's rows as the files take them. A retired input is missing."""
        theirs, texts = self.signature.features, set(self.signature.text_features)
        usable = [f.name for f in self.model.features if f.is_text == (f.name in texts)]
        if tuple(usable) == theirs == tuple(frame.columns):
            return frame
        blank = {
            False: pd.Series(np.nan, frame.index),
            True: pd.Series([None] * len(frame), frame.index, dtype=object),
        }
        known = set(usable)
        return pd.DataFrame({n: frame[n] if n in known else blank[n in texts] for n in theirs})

    def answers(self, got: Answers) -> Answers:
        """The files' answers, in the model's order of outputs and classes."""
        model, theirs = self.model, self.signature.classes
        is_same = theirs == tuple(output.classes for output in model.outputs)
        if is_same and self._output_places == sorted(self._output_places):
            return got
        starts = np.cumsum([0, *map(len, theirs)]).tolist()
        columns = [
            starts[place] + theirs[place].index(label)
            for output, place in zip(model.outputs, self._output_places, strict=True)
            for label in output.classes
        ]
        chances, scores, faults = got.probabilities, got.scores, got.faults
        if chances is not None and chances.shape[1] == starts[-1]:
            if (np.nan_to_num(np.delete(chances, columns, axis=1)) != 0).any():
                faults = (*faults, "A retired class has a probability above 0.")
            chances = chances[:, columns]
        is_by_class = model.is_classifier and len(model.scores) == len(columns)
        is_by_class &= model.scores == model.probabilities or len(theirs) == 1 < len(columns)
        if scores is not None and is_by_class and scores.shape[1] == starts[-1]:
            scores = scores[:, columns]
        elif scores is not None and model.scores == model.predictions and not model.is_classifier:
            scores = scores[:, self._output_places] if scores.shape[1] == len(theirs) else scores
        return replace(
            got,
            predictions=self._predictions(got.predictions),
            echoes={entry: self._predictions(each) for entry, each in got.echoes.items()},
            probabilities=chances,
            scores=scores,
            faults=faults,
        )

    def _predictions(self, found: Floats) -> Floats:
        """Anything that is no class's code, such as NaN or undecided, stays as it is."""
        translated = found[:, self._output_places]
        for column, output, place in zip(
            translated.T, self.model.outputs, self._output_places, strict=True
        ):
            own = {label: position for position, label in enumerate(output.classes)}
            for code, label in enumerate(self.signature.classes[place]):
                column[found[:, place] == code] = own.get(label, _RETIRED)
        return translated
