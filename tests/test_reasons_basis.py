"""An applicant's reasons rest on the model and on a named population, and never on the batch."""

import io

import pandas as pd
import pytest

import rulec
from rulec.api import LoadedModel
from rulec.passes.simplify import map_leaves, map_trees
from tests.support import applicants, command, verdicts

FRAME, RISK = applicants(400)
OTHERS = applicants(300, seed=1)[0]


@pytest.fixture(scope="module")
def tree():
    return rulec.CARTClassifier(max_leaf_nodes=12).fit(FRAME, verdicts(RISK))


def test_a_table_takes_no_counts_from_the_batch(tree):
    table, row = rulec.table(tree), int((tree.predict(OTHERS) == "bad").argmax())
    with pytest.raises(rulec.RulecError, match="--population"):
        rulec.reasons(table, OTHERS)
    found = rulec.explain(table, OTHERS, row)
    assert (found.reasons, found.breakdown) == ([], None)
    assert "--population" in str(found)

    expected = rulec.reasons(tree, OTHERS)
    for batch in (OTHERS, OTHERS[[row == at for at in range(300)]], OTHERS[OTHERS["age"] > 50]):
        assert rulec.reasons(table, batch, population=FRAME).equals(expected.loc[batch.index])
    found = rulec.explain(table, OTHERS, row, population=FRAME)
    assert [each.code for each in found.reasons] == expected.iloc[row].dropna().tolist()


def test_the_batchs_labels_do_not_choose_the_adverse_class():
    even = rulec.CARTClassifier(max_depth=3).fit(FRAME, RISK.median() < RISK)
    assert rulec.explain(even, FRAME, label=RISK > 1).adverse is None


def test_predict_takes_a_population(tree, tmp_path):
    rulec.table(tree).save(tmp_path / "t.rules")
    FRAME.to_csv(tmp_path / "all.csv", index=False)
    OTHERS.to_csv(tmp_path / "new.csv", index=False)
    predict = "predict", "t.rules", "new.csv", "--reasons"
    done = command(*predict, "--population", "all.csv", cwd=tmp_path)
    given = pd.read_csv(io.StringIO(done.stdout), keep_default_na=False).filter(like="reason_")
    assert given.values.tolist() == rulec.reasons(tree, OTHERS).fillna("").values.tolist()


def test_the_manifests_basis_follows_a_models_own_counts(tree):
    def recounted(leaf):
        return leaf._replace(stats=leaf.stats._replace(rows=leaf.stats.rows + 50))

    model = rulec.load(tree)
    other = LoadedModel(map_trees(model.ir, lambda each: map_leaves(each, recounted)))
    assert other.fingerprint == model.fingerprint
    first, again, second = (
        rulec.compile(each, "sql", reasons=True).manifest.reasons for each in (model, tree, other)
    )
    assert first == again != second
