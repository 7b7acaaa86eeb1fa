"""Copies of a row flatter no figure, and rows that are equal by chance are not taken for copies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.api import LoadedModel, surveying
from rulec.evaluate.tallies import labels_checksum
from rulec.trainers.copies import originals_in
from rulec.trainers.sample import held_out
from tests.training import trained


def noise(rows=400, columns=4, levels=None):
    random = np.random.default_rng(0)
    shape = rows, columns
    values = random.integers(0, levels, shape) if levels else random.normal(size=shape).round(4)
    return pd.DataFrame(values).add_prefix("x").assign(y=random.choice(["bad", "good"], rows))


def thrice(frame):
    return pd.concat([frame] * 3).sample(frac=1, random_state=0).reset_index(drop=True)


COPIED = {
    "three times": thrice(noise()),
    "with an id": thrice(noise()).assign(id=range(1200)),
    "drawn again": noise().sample(1200, replace=True, random_state=0),
    "one column": thrice(noise(columns=1)),
    "few values": thrice(noise(columns=5, levels=4)),
    "coarse, drawn again": noise(1000, 6, 3).sample(3000, replace=True, random_state=0),
    "one class": pd.concat([noise(), *[noise().query("y == 'bad'")] * 4]),
}


@pytest.mark.parametrize("case", COPIED)
def test_random_labels_are_no_better_than_chance(case, tmp_path):
    done = trained(COPIED[case], tmp_path, pruning="none")
    assert done.metrics["AUC"] == pytest.approx(0.5, abs=0.13)
    report = rulec.report(done.model, COPIED[case])
    assert (report.judged_on, report.quality.rows) == ("held-out", done.held_out)
    assert report.quality.headline.auc == pytest.approx(done.metrics["AUC"])


def test_equal_rows_of_a_few_kinds_all_train(tmp_path):
    for frame in (noise(1000, 3, 2), noise(1000, 2, 8), pd.concat([noise(1000, 3, 2)] * 2)):
        frame = frame.assign(y=np.where((frame["x0"] + frame["x1"]) % 2, "bad", "good"))
        done = trained(frame, tmp_path, pruning="none")
        assert done.metrics["accuracy"] == 1
        assert done.held_out == pytest.approx(len(frame) / 4, abs=4)


def test_rows_that_are_equal_by_chance_are_no_copies():
    frame = noise(4000, columns=6, levels=3)
    assert (originals_in(frame.drop(columns="y"), frame["y"], classifies=True) == frame.index).all()


@pytest.mark.parametrize("pruning", ["cv", "reduced-error"])
def test_pruning_is_not_fooled(pruning):
    X, y = COPIED["three times"].drop(columns="y"), COPIED["three times"]["y"]
    leaves = rulec.CARTClassifier(pruning=pruning).fit(X, y).get_n_leaves()
    assert leaves < rulec.CARTClassifier().fit(X, y).get_n_leaves() / 2


@pytest.mark.parametrize("options", [{"pruning": "none"}, {"algorithm": "forest", "trees": 10}])
def test_calibration_is_not_fooled(options, tmp_path):
    model = trained(COPIED["three times"], tmp_path, calibration="sigmoid", **options).model
    assert np.abs(model.predict_proba(noise()) - 0.5).max() < 0.25


def test_compare_and_distill_are_not_fooled(monkeypatch):
    frame = COPIED["three times"]
    monkeypatch.setattr(surveying, "_ENTRANTS", [("c45", None), ("cart", 32)])
    assert max(np.mean(each.metrics["AUC"]) for each in rulec.compare(frame, "y").entrants) < 0.6
    teacher = DecisionTreeClassifier(random_state=0).fit(frame.drop(columns="y"), frame["y"])
    assert rulec.distill(teacher, frame, max_rules=200).fidelity < 0.7


def test_a_model_from_the_first_release_is_judged_without_the_copies_it_saw():
    frame = COPIED["drawn again"].reset_index(drop=True)
    held = held_out(pd.factorize(frame["y"])[0], np.arange(1200), 0.25, 0)
    model = rulec.CARTClassifier().fit(frame[~held].drop(columns="y"), frame["y"][~held]).model_
    note = replace(model.training, holdout=0.25, checksum=labels_checksum(frame["y"] == "good"))
    report = rulec.report(LoadedModel(replace(model, training=note)), frame)
    unseen = ~frame["x0"].isin(frame["x0"][~held])
    assert report.judged_on == "held-out"
    assert report.quality.rows == pytest.approx(unseen.sum(), abs=3)


def test_a_file_in_another_order_is_not_passed_off_as_held_out(tmp_path):
    frame = noise().sort_values("y")
    model = trained(frame, tmp_path, algorithm="forest", trees=3).model
    assert rulec.report(model, frame).judged_on == "held-out"
    assert rulec.report(model, frame.sort_values(["y", "x0"])).judged_on == "given"


def test_inspect_finds_a_leak_among_more_rows_than_it_samples():
    frame = noise(21_000, columns=1)
    frame["tell"] = (frame["y"] == "bad") * 1.0
    leaks = [each for each in rulec.inspect(frame, "y").findings if each.kind == "leak"]
    assert [each.column for each in leaks] == ["tell"]
