"""CatBoost's tests. It numbers them in one list: float borders, one-hot values, statistics."""

import math
from collections.abc import Iterator, Mapping

from rulec.errors import RulecError
from rulec.importers.assembly import Assembly
from rulec.importers.catboost.categories import (
    Document,
    Hasher,
    counts_by_key,
    name_categories,
    statistic_key,
    statistic_owner,
    statistic_value,
)
from rulec.importers.catboost.layout import Layout
from rulec.importers.floats import through_float32
from rulec.importers.folding.columns import Column, Table
from rulec.importers.folding.maps import Steps, at_most
from rulec.importers.linked import check_fields
from rulec.ir import Numbers

Test = tuple[int, Numbers]
"""A column, and its values for which the test is false."""

_SECTIONS = ("float_features", "categorical_features", "ctrs", "cat_features_hash")


def read_tests(
    document: Document, layout: Layout, hasher: Hasher, table: Table, into: Assembly
) -> tuple[list[Column], list[Test]]:
    info = document["features_info"]
    if info.get("text_features") or info.get("embedding_features"):
        raise RulecError("it has text or embedding features; train on numbers and categories")
    check_fields((name for name, section in info.items() if section), _SECTIONS)
    given = layout.columns(table, into)
    columns: list[Column] = []
    tests: list[Test] = []
    for column, borders, missing in (
        *_numbers(info, given),
        *_categories(document, given, hasher, into),
    ):
        cuts = through_float32(borders).tolist()
        tests += [(len(columns), at_most(cut, missing=missing)) for cut in cuts]
        columns.append(column)
    return columns, tests


_Bordered = Iterator[tuple[Column, list[float], bool]]
"""A column, its borders, and whether a missing value is below them."""


def _numbers(info: Document, given: Mapping[int, Column]) -> _Bordered:
    for feature in info.get("float_features", ()):
        column = given[feature["flat_feature_index"]]
        above = feature["has_nans"] and feature["nan_value_treatment"] == "AsTrue"
        yield column, feature["borders"] or [], not above


def _categories(
    document: Document, given: Mapping[int, Column], hasher: Hasher, into: Assembly
) -> _Bordered:
    info = document["features_info"]
    features, statistics = info.get("categorical_features", ()), info.get("ctrs", ())
    tables = {name: counts_by_key(each) for name, each in document.get("ctr_data", {}).items()}
    listed = {each["value"]: each["hash"] for each in info.get("cat_features_hash", ())}
    known = {}
    for feature in features:
        number = feature["feature_index"]
        hot = [value % 2**32 for value in feature.get("values", ())]
        own = [tables[each["identifier"]] for each in statistics if statistic_owner(each) == number]
        column = given[feature["flat_feature_index"]]
        hashes = name_categories(
            column, set(map(statistic_key, hot)).union(*own), listed, hasher, into
        )
        known[number] = column, hashes
        for value in hot:
            flag = {category: 1.0 for category, hashed in hashes.items() if hashed == value}
            yield column.then(Steps.of_table(flag, 0.0, math.nan)), [0.5], True
    for statistic in statistics:
        (column, hashes), name = known[statistic_owner(statistic)], statistic["identifier"]
        table = document["ctr_data"][name]
        values = {
            category: statistic_value(statistic, table, tables[name].get(statistic_key(hashed)))
            for category, hashed in hashes.items()
        }
        steps = Steps.of_table(values, statistic_value(statistic, table, None), math.nan)
        yield column.then(steps), statistic["borders"], True
