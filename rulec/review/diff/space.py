"""The inputs of two models as one set of axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from rulec.deferred import pd
from rulec.evaluate.rows import normalize
from rulec.formats.names import Names
from rulec.ir import Box, Call, Expr, Feature, Formula, Label, Model, Name, Rule
from rulec.passes.boxes import meet
from rulec.passes.declared import declare
from rulec.passes.paths import cuts_by_input
from rulec.passes.transfer import Transfer, transfer_region
from rulec.passes.unread import NOT_LISTED, without_unread_categories
from rulec.review.diff.declarations import Pair, declaration_changes, pair_features
from rulec.review.diff.side import Side
from rulec.review.examples import Examples

_FEW_CATEGORIES = 12


class Space:
    """An axis has the values that both models accept. Derived inputs with one formula share one."""

    def __init__(self, old: Side, new: Side, types: Mapping[str, str]) -> None:
        self._sides = old, new
        self._pairs = pair_features(old.original.features, new.original.features)
        self.places: tuple[dict[int, int], dict[int, int]] = {}, {}
        """For each model, the axis of each input that it uses."""
        features = [self._axis(axis, pair) for axis, pair in enumerate(self._pairs)]
        self.is_comparable = all(features)
        known = declare(tuple(filter(None, features)), types)
        self.head = Model(known, (), (), (), derived=self._derived(known) if all(features) else ())
        self.inputs = self.head.inputs
        self.private = frozenset(name for pair in self._pairs for name in self._private(pair))
        """The inputs whose categories no report may show, since they may be applicants' values."""
        before, after = self._declarations()
        self.changes = tuple(declaration_changes(before, after, self._pairs, self.private))

    def _declarations(self) -> list[Model]:
        """An input's categories are compared only if both models read it; files keep no others."""
        old, new = self._sides
        both = [(a, b) for a, b in self._pairs if a in old.read and b in new.read]
        return [
            without_unread_categories(side.declared, {pair[place] for pair in both})
            for place, side in enumerate(self._sides)
        ]

    def _private(self, pair: Pair) -> list[str]:
        """An input's names, if its categories came from the rows, or are text that no rule tests.

        A short list of the only values that are accepted is a declaration, and is shown.
        """
        found = [(s, at) for s, at in zip(self._sides, pair, strict=True) if at is not None]
        features = [side.original.features[at] for side, at in found]
        is_incidental = not any(at in side.read for side, at in found) and any(
            each.is_text and (len(each.codes) > _FEW_CATEGORIES or not each.is_guarded)
            for each in features
        )
        is_from_rows = any(e.name in side.private for side in self._sides for e in features)
        return [each.name for each in features if is_incidental or is_from_rows]

    @cached_property
    def read(self) -> Box:
        """The whole of each axis that either model uses."""
        return {axis: self.inputs[axis].domain for each in self.places for axis in each.values()}

    def _axis(self, axis: int, pair: Pair) -> Feature | None:
        """None if the models read the input as kinds that have no value in common."""
        declared, used = list[Feature](), list[Feature]()
        for side, at, places in zip(self._sides, pair, self.places, strict=True):
            if at is not None:
                declared.append(side.original.features[at])
                if at in side.used:
                    used.append(declared[-1])
                    places[at] = axis
        is_nameless = declared[-1].name == f"x{pair[-1]}"
        same_kind = len({each.is_text for each in declared}) == 1
        listed = [each for each in declared if each in used or each.categories != (NOT_LISTED,)]
        joint = _joint((listed or declared) if same_kind else used or declared[-1:])
        return joint and replace(joint, name=declared[0 if is_nameless else -1].name)

    def _derived(self, features: Sequence[Feature]) -> tuple[Formula, ...]:
        axes: dict[Expr, int] = {}
        names, taken = [each.name for each in features], Names(each.name for each in features)
        for side, places in zip(self._sides[::-1], self.places[::-1], strict=True):
            own = {each.name: at for at, each in enumerate(side.original.inputs)}
            for name, value in side.original.derived:
                expr = _renamed(
                    value, {n: names[places[at]] for n, at in own.items() if at in places}
                )
                if expr not in axes:
                    axes[expr] = len(names)
                    names.append(taken.claim(name if name not in names else f"old {name}"))
                places[own[name]] = axes[expr]
        return tuple(Formula(names[axis], expr) for expr, axis in axes.items())

    @cached_property
    def _transfers(self) -> list[Transfer]:
        pairs = zip(self._sides, self.places, strict=True)
        return [Transfer(side.original.inputs, self.inputs, places) for side, places in pairs]

    @cached_property
    def accepted(self) -> Box:
        """What the axes cannot say: that one model takes only some numbers, as its categories."""
        box = {}
        for side, places in zip(self._sides, self.places, strict=True):
            for at, axis in places.items():
                own, joint = side.original.inputs[at], self.inputs[axis]
                if own.refuses_unseen and joint.categories is None:
                    box[axis] = transfer_region(own.domain, own, joint)
        return box

    def rule(self, side: int, rule: Rule) -> Rule | None:
        """None if the other model accepts none of its rows."""
        box = self._transfers[side](rule.box)
        box = meet(box, self.accepted) if self.accepted and box is not None else box
        return None if box is None else rule._replace(box=box)

    @cached_property
    def examples(self) -> Examples:
        cuts: dict[int, set[float]] = {}
        for side, places in zip(self._sides, self.places, strict=True):
            for at, found in cuts_by_input(side.original).items():
                cuts.setdefault(places[at], set()).update(found)
        return Examples(self.head, cuts)

    def columns_for(self, side: int, frame: pd.DataFrame) -> pd.DataFrame:
        """From a column for each axis, to those that one model takes."""
        axes = {pair[side]: axis for axis, pair in enumerate(self._pairs)}
        features = self._sides[side].original.features
        own = frame.iloc[:, [axes[at] for at in range(len(features))]]
        return own.set_axis([each.name for each in features], axis=1)

    def shared_columns(self, *frames: pd.DataFrame) -> pd.DataFrame:
        """From the columns that each model takes, to one for each axis."""
        tables = [normalize(f, side.original) for f, side in zip(frames, self._sides, strict=True)]
        columns = {}
        for axis, pair in enumerate(self._pairs):
            present = [(side, at) for side, at in enumerate(pair) if at is not None]
            side, at = max(present, key=lambda each: each[1] in self.places[each[0]])
            columns[self.inputs[axis].name] = tables[side].iloc[:, at]
        return pd.DataFrame(columns)


def _joint(features: Sequence[Feature]) -> Feature | None:
    if len({each.is_text for each in features}) > 1:
        return None
    required = any(each.required for each in features)
    if any(each.categories is None for each in features):
        declared = [each.decimals for each in features if each.decimals is not None]
        decimals = max(declared) if len(declared) == len(features) else None
        return Feature("", None, required, range=features[-1].range, decimals=decimals)
    every = dict.fromkeys(each for feature in features[::-1] for each in feature.codes)
    known = [each for each in every if all(_accepts(feature, each) for feature in features)]
    known = known if features[0].is_text else sorted(known, key=float)
    if any(each.refuses_unseen for each in features):
        return Feature("", tuple(known), required, "error") if known else None
    as_missing = not required and all(each.unseen == "missing" for each in features)
    return Feature("", tuple(known), required, "missing" if as_missing else "other")


def _accepts(feature: Feature, category: Label) -> bool:
    return category in feature.codes or not feature.refuses_unseen


def _renamed(expr: Expr, names: dict[str, str]) -> Expr:
    if isinstance(expr, Call):
        return Call(expr.op, tuple(_renamed(arg, names) for arg in expr.args))
    return Name(names[expr.name]) if isinstance(expr, Name) else expr
