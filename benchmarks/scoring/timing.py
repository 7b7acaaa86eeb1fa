"""Timing that is fair to every entrant: they take turns, and each keeps its best."""

import time

import numpy as np

_SECONDS, _ROUNDS = 0.25, (3, 25)


def race(entrants, rows, check):
    """Each entrant's best time, in ns per row. `check(name, answers)` sees every timed answer."""
    best, spent = dict.fromkeys(entrants, np.inf), dict.fromkeys(entrants, 0.0)
    for turn in range(_ROUNDS[1]):
        for name, predict in entrants.items():
            if turn < _ROUNDS[0] or spent[name] < _SECONDS:
                start = time.perf_counter()
                answers = predict(rows)
                seconds = time.perf_counter() - start
                best[name], spent[name] = min(best[name], seconds), spent[name] + seconds
                check(name, answers)
    return {name: seconds * 1e9 / len(rows) for name, seconds in best.items()}


class Judge:
    """rulec must give the library's own predictions, bit for bit. A peer's misses are counted."""

    def __init__(self, model, rows):
        self.is_classifier = len(getattr(model, "classes_", ())) > 0
        self.truth, self.misses = np.ravel(model.predict(rows)), {}

    def __call__(self, name, answers):
        answers = np.asarray(answers).reshape(len(self.truth), -1)
        if name.startswith("rulec"):
            if not np.array_equal(answers[:, 0], self.truth):
                raise SystemExit(f"{name} differs from the library")
            return
        if self.is_classifier and answers.dtype.kind == "f":
            answers = answers.argmax(axis=1) if answers.shape[1] > 1 else answers > 0
        self.misses[name] = int((answers.ravel() != self.truth).sum())
