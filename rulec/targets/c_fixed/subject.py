"""A model on its grid, with all that is settled before a layout is chosen."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from rulec.errors import RulecError, some
from rulec.evaluate.rows import training_ranges
from rulec.formats.names import Names, snake
from rulec.formats.notation import word
from rulec.ir import Categories, Leaf, Model, Numbers, Region
from rulec.ir.offsets import linear_part
from rulec.layouts.tabulate import tabulate
from rulec.passes.arrange import codebook, with_rule_ids
from rulec.passes.grid import Grid
from rulec.passes.lower import lower_formulas
from rulec.passes.paths import reachable
from rulec.passes.simplify import drop_unreachable
from rulec.targets.c_fixed.arithmetic import IntegerNotation
from rulec.targets.c_fixed.branches import Conditions
from rulec.targets.c_fixed.columns import integer
from rulec.targets.c_fixed.forest import Forest
from rulec.targets.c_fixed.keeping import keep_grid, kept_notes, with_grid_codes
from rulec.targets.c_fixed.options import FixedOptions
from rulec.targets.c_fixed.outputs import choose_scales, ends_in_exp
from rulec.targets.curly import Constant, Constants, Plan, comment
from rulec.targets.target import Job


class Subject:
    def __init__(self, job: Job, options: FixedOptions) -> None:
        model, name, earlier = job.model, job.name, job.earlier
        refused = {linear_part(model): model.linear_inputs, "derived inputs": model.derived}
        for kind, present in refused.items():
            if present:
                raise RulecError(f"integer code has no form for {kind}; use the target c")
        self.name, self.may_be_undecided = name, options.undecided
        self._has_output_scale = options.output_scale is not None
        whole, rows = tabulate(model) if model.single_tree else model, job.rows(options.data)
        if rows is not None and not len(rows):
            raise RulecError("the data has no rows; leave it out, or give the training rows")
        self.ranges = training_ranges(whole, rows)
        self.grid, self.causes = keep_grid(whole, options, rows, earlier)
        self.notes = kept_notes(whole, options, rows, self.grid) if earlier else []
        features = tuple(with_grid_codes(each, self.grid) for each in whole.features)
        self._whole = replace(whole, features=features)
        reachable_part = drop_unreachable(self._whole, self.grid.restrict)
        self.rule_ids = _rule_ids(reachable_part, earlier.rules if earlier else ())
        self.unlowered = with_rule_ids(reachable_part, self.rule_ids)
        self.model = lower_formulas(self.unlowered)

        self.constants = _constants(self.model, name, self.grid)
        self.plan = Plan(self.model, IntegerNotation(self.constants, name))
        self.forest = Forest(self.model, self.plan.flat, self.grid)
        missing = f"{name.upper()}_{'MISSING_KEY' if self.grid.floats else 'MISSING'}"
        self.conditions = Conditions(self.model, self.grid, self.constants, missing)
        integers = earlier.integers if earlier else None
        self.scales = choose_scales(self.model, self.plan.flat, options.output_scale, integers)
        self.ends_in_exp = ends_in_exp(self.model, self.model.predictions)
        self.result_type = f"{name}_result_t"
        self.prediction_type = "int" if model.is_classifier else self.result_type

    @cached_property
    def refusals(self) -> dict[int, Region]:
        """By input, the values that have no answer."""
        found: dict[int, Region] = {}
        for index, feature in enumerate(self.model.features):
            missing = feature.required and self.grid.reserves_missing
            unseen = frozenset([feature.unseen_code] * feature.refuses_unseen)
            if missing or unseen:
                found[index] = (
                    Categories(unseen, missing) if feature.categories else Numbers((), True)
                )
        return found

    @property
    def entry_code(self) -> int:
        """About the most bytes that an entry point takes on a Cortex-M0+, its parts' apart."""
        features = self.model.features
        runs = sum(
            len(self.grid.runs(at, features[at], each)) for at, each in self.refusals.items()
        )
        return 24 + 90 * self.grid.floats + runs * (56 if self.grid.bits > 32 else 32)

    @cached_property
    def rules(self) -> list[Constant]:
        if not self.model.has_rules:
            return []
        names, prefix = Names(), f"{self.name.upper()}_RULE_"
        return [
            Constant(names.claim(prefix + snake(each, place).upper()), place, comment(word(each)))
            for each, place in self.rule_numbers.items()
        ]

    @cached_property
    def rule_numbers(self) -> dict[str, int]:
        """A rule has one number, however many leaves it has."""
        numbers: dict[str, int] = {}
        for place, each in enumerate(self.rule_ids):
            numbers.setdefault(each, place)
        return numbers

    @cached_property
    def warnings(self) -> list[str]:
        is_coarse = self.ends_in_exp and not self.model.is_classifier and self.scales.value < 2**10
        coarse = f"Values come in steps of 1/{self.scales.value}, to leave room for the largest."
        return self._unreachable() + ([coarse] if is_coarse and not self._has_output_scale else [])

    def _unreachable(self) -> list[str]:
        """What some value could reach in Python, and no input of the header can."""
        whole = self._whole
        if len(self.plan.flat.leaves) == sum(len(tree.leaves) for tree in whole.trees):
            return []
        lost: dict[tuple[int, bool], list[str]] = {}
        for tree in whole.trees:
            for node, box in reachable(tree, whole.inputs):
                if isinstance(leaf := tree.nodes[node], Leaf):
                    for index in [
                        at for at, each in box.items() if not self.grid.restrict(at, each)
                    ][:1]:
                        lost.setdefault((index, not box[index].spans), []).append(leaf.id or "")
        return [self._warning(*cause, ids) for cause, ids in sorted(lost.items())]

    def _warning(self, index: int, needs_missing: bool, ids: list[str]) -> str:
        what = f"{len(ids):,} of the leaves"
        if self.model.single_tree:
            what = f"rule{'s' * (len(ids) > 1)} {some(list(map(word, ids)))}"
        name = word(self.model.features[index].name)
        if needs_missing:
            return f"No input reaches {what}: {name} cannot be missing without the option missing."
        return (
            f"No input reaches {what}: the scale of {name} is too coarse, or the type too narrow."
        )


def _rule_ids(model: Model, earlier: tuple[str, ...]) -> tuple[str, ...]:
    """By number: those of the earlier header, and then the new ones."""
    leaves = model.single_tree.leaves if model.single_tree else ()
    own = map(str, model.rule.classes) if model.rule else (leaf.id or "" for leaf in leaves)
    known = set(earlier)
    return (*earlier, *(each for each in dict.fromkeys(own) if each not in known))


def _constants(model: Model, name: str, grid: Grid) -> Constants:
    def valued(constants: list[Constant], numbers: Iterable[float]) -> list[Constant]:
        return [
            constant._replace(value=f"{float(number)!r}f" if grid.floats else integer(int(number)))
            for constant, number in zip(constants, numbers, strict=True)
        ]

    constants = Constants(model, f"{name.upper()}_", reserved=["FEATURE_COUNT", "CLASS_COUNT"])
    for feature in model.features:
        if feature.categories:
            own, retired = constants.categories, constants.retired
            codes = [code for each, code in codebook(feature).items() if each not in feature.codes]
            own[feature.name] = valued(own[feature.name], feature.category_numbers)
            retired[feature.name] = valued(retired[feature.name], codes)
    return constants
